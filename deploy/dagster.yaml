# The Dagster instance of a cluster. Every machine has this file in its $DAGSTER_HOME.
storage:
  postgres:
    postgres_url:
      env: LLM_QC_POSTGRES_URL

# A whole run is one Celery task, so its steps share one warm process.
run_launcher:
  module: dagster_celery.launcher
  class: CeleryRunLauncher
  config:
    broker:
      env: LLM_QC_REDIS_URL
    backend:
      env: LLM_QC_REDIS_URL

concurrency:
  runs:
    max_concurrent_runs: 32 # At most the number of worker processes.
  pools:
    granularity: op
    default_limit: 8 # Reviews at once; each makes up to two model calls at a time.

# Celery cannot see that a whole machine has died, so its runs end only by these time limits.
run_monitoring:
  enabled: true
  poll_interval_seconds: 10
  start_timeout_seconds: 600
  max_runtime_seconds: 1800
  free_slots_after_run_end_seconds: 10

# A lost run is repeated. A failed check is a verdict, and is not.
run_retries:
  enabled: true
  max_retries: 2
  retry_on_asset_or_op_failure: false

telemetry:
  enabled: false
