"""The gate as Dagster definitions."""
