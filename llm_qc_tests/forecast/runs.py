"""Running the forecasting job, and reading what the UI would show of it."""

import dagster as dg


def materialize(defs, partition, names=None, **options):
    (job,) = (defs.resolve_job_def(job.name) for job in defs.jobs if job.name.endswith("_forecast"))
    keys = [spec.key for spec in defs.resolve_all_asset_specs()]
    selection = names and [key for key in keys if key.path[-1] in names]
    return job.execute_in_process(
        partition_key=partition, asset_selection=selection, raise_on_error=False, **options
    )


def shown(result: dg.ExecuteInProcessResult, name):
    made = (event.materialization for event in result.get_asset_materialization_events())
    (metadata,) = (m.metadata for m in made if m.asset_key.path[-1] == name)
    return {label: entry.value for label, entry in metadata.items()}


def failure(result):
    (event,) = result.get_step_failure_events()
    return event.step_failure_data.error.message
