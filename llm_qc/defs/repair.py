"""The job that mends a partition's files. The sensor then has the result judged, like any data."""

import dagster as dg
from pydantic import Field

from llm_qc.core.errors import InputError
from llm_qc.core.text import one_line
from llm_qc.defs.markdown import bullets
from llm_qc.defs.metadata import md
from llm_qc.defs.options import Options
from llm_qc.defs.partitions import partition_of


class RepairConfig(dg.Config):
    donors: list[str] = Field(
        [], description="Files, folders or URLs to fill gaps from: a second capture or an archive."
    )


def repair_job(options: Options) -> dg.JobDefinition:
    @dg.op(name=options.name("mend"), required_resource_keys={options.name("gate")})
    def mend(context: dg.OpExecutionContext, config: RepairConfig) -> None:
        from llm_qc.repair import repair

        gate, partition = options.gate(context), partition_of(context)
        try:
            files = [file.url for file in gate.sources(partition)]
            if not files:
                raise InputError(f"No file holds data for {partition.key}.")
            result = repair(
                files,
                donors=config.donors,
                store=options.store,
                settings=gate.settings,
                judge=False,
            )
        except InputError as error:
            raise dg.Failure(one_line(str(error)), allow_retries=False) from None
        if not result.files:
            raise dg.Failure("Nothing here could be mended. Try `donors`.", allow_retries=False)
        context.add_output_metadata(
            {"actions": md(bullets(result.actions)), "written": md(bullets(result.files))}
        )

    @dg.job(
        name=options.name("repair"),
        description="Puts a partition's files in order and fills their gaps, as a new version.",
        partitions_def=options.partitions,
        executor_def=dg.in_process_executor,
    )
    def repair() -> None:
        mend()

    return repair
