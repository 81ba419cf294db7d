"""Dagster's partitions: instrument by time, with keys spelled as `Partition.key` spells them."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, time
from functools import lru_cache
from typing import Any

import dagster as dg

from llm_qc.core.errors import InputError
from llm_qc.core.names import START_FORMAT, Partition
from llm_qc.core.times import EPOCH, partition_length


def gate_partitions(
    *,
    start: str | date,
    every: str = "1h",
    end: str | date | None = None,
    key_prefix: str | None = None,
) -> dg.MultiPartitionsDefinition:
    """The partitions of the gate that was built with the same arguments, for your own assets."""
    intervals = dg.TimeWindowPartitionsDefinition(
        start=boundary(start, every),
        end=boundary(end, every) if end else None,
        cron_schedule=cron(every),
        fmt=START_FORMAT,
        timezone="UTC",
    )
    instruments = instrument_partitions(key_prefix)
    return dg.MultiPartitionsDefinition({"instrument": instruments, "time": intervals})


def remembering_keys(partitions: dg.MultiPartitionsDefinition) -> dg.MultiPartitionsDefinition:
    """A run resolves its one key for every input and output, with two database queries each time.

    A subclass will not do: Dagster compares the types of connected assets' partitions.
    """
    resolve = partitions.get_partition_keys_in_range
    remembered = lru_cache(maxsize=1)(resolve)

    def keys_in_range(
        partition_key_range: dg.PartitionKeyRange, *args: Any, **kwargs: Any
    ) -> Sequence[str]:
        if args or kwargs or partition_key_range.start != partition_key_range.end:
            return resolve(partition_key_range, *args, **kwargs)
        return list(remembered(partition_key_range))

    vars(partitions)[resolve.__name__] = keys_in_range
    return partitions


def instrument_partitions(key_prefix: str | None) -> dg.DynamicPartitionsDefinition:
    return dg.DynamicPartitionsDefinition(name=scoped_name(key_prefix, "instruments"))


def scoped_name(key_prefix: str | None, name: str) -> str:
    """A name for a job, resource or the like, which no second gate in the project shares."""
    return f"{(key_prefix or 'llm_qc').replace('/', '_')}_{name}"


def boundary(when: str | date, every: str) -> datetime:
    """The start of the interval that holds a date or time. One without a zone is in UTC."""
    if isinstance(when, str):
        try:
            when = datetime.fromisoformat(when)
        except ValueError:
            raise InputError(f"{when!r} is not a date; write it as 2024-08-08.") from None
    moment = when if isinstance(when, datetime) else datetime.combine(when, time())
    moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    return moment - (moment - EPOCH) % partition_length(every)


def cron(every: str) -> str:
    minutes = int(partition_length(every).total_seconds()) // 60
    return {1: "* * * * *", 60: "0 * * * *", 1440: "0 0 * * *"}.get(minutes, f"*/{minutes} * * * *")


def partition_of(context: dg.AssetExecutionContext | dg.OpExecutionContext) -> Partition:
    # A range would share one check result, which Dagster stores under no partition at all.
    if not context.has_partition_key:
        raise dg.Failure("The gate takes one partition per run, not a range.", allow_retries=False)
    return Partition.from_key(context.partition_key)
