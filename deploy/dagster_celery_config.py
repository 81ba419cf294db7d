"""Celery's settings on a worker. dagster-celery imports this module by its name."""

import os

broker_url = result_backend = os.environ["LLM_QC_REDIS_URL"]
# A run that a busy worker holds in reserve waits for nothing, and is lost if that worker dies.
worker_disable_prefetch = True
worker_max_tasks_per_child = 200
