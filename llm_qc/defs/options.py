"""What a gate is told, and the Dagster names that follow from it."""

import os
from collections.abc import Callable
from datetime import datetime
from functools import cached_property
from typing import Any, Self

import dagster as dg
from pydantic import BaseModel, Field, field_validator, model_validator

from llm_qc.core.errors import InputError
from llm_qc.defs.partitions import (
    gate_partitions,
    instrument_partitions,
    remembering_keys,
    scoped_name,
)
from llm_qc.pipeline.gate import Gate
from llm_qc.pipeline.settings import Settings

Decorator = Callable[[Callable[..., Any]], dg.AssetsDefinition]


class Options(BaseModel, frozen=True, hide_input_in_errors=True):
    """The arguments of `build_gate`, checked."""

    landing: str = Field(min_length=1)
    store: str = Field(min_length=1)
    every: str
    start: datetime
    end: datetime | None
    key_prefix: str | None = Field(pattern=r"^[A-Za-z0-9_]+(/[A-Za-z0-9_]+)*$")
    settings: Settings
    consumers: str | None
    backtest: bool
    automate: bool
    settle_seconds: float = Field(ge=0)
    wait_hours: float = Field(ge=0)
    halt_after: int | None = Field(ge=1)
    webhook: str | None = Field(pattern=r"^https?://\S+$", repr=False)
    pool: str

    @model_validator(mode="after")
    def _add_up(self) -> Self:
        if self.end and self.end <= self.start:
            raise InputError("`end` must come after `start`.")
        return self

    @field_validator("landing", "store")
    @classmethod
    def _absolute(cls, location: str) -> str:
        return location if "://" in location else os.path.abspath(os.path.expanduser(location))

    @cached_property
    def partitions(self) -> dg.MultiPartitionsDefinition:
        return remembering_keys(
            gate_partitions(
                start=self.start, every=self.every, end=self.end, key_prefix=self.key_prefix
            )
        )

    @property
    def instruments(self) -> dg.DynamicPartitionsDefinition:
        return instrument_partitions(self.key_prefix)

    def new_instruments(self, gate: Gate, instance: dg.DagsterInstance) -> list[str]:
        """The keys of those that the store has and Dagster does not know yet."""
        known = set(instance.get_dynamic_partitions(self.name("instruments")))
        return [i.key for i in gate.store.instruments() if i.key not in known]

    def name(self, name: str) -> str:
        return scoped_name(self.key_prefix, name)

    def key(self, name: str) -> dg.AssetKey:
        return dg.AssetKey.from_user_string(
            f"{self.key_prefix}/{name}" if self.key_prefix else name
        )

    def covers(self, start: datetime) -> bool:
        return self.start <= start and (self.end is None or start < self.end)

    def open_gate(self, model: str | None = None) -> Gate:
        return Gate(self.store, every=self.every, settings=self.settings.changed(model=model))

    def gate_resource(self) -> dg.ResourceDefinition:
        """One `Gate` for each run, so that its steps share the run's token budget."""
        model = dg.Field(
            dg.Noneable(dg.StringSource),
            default_value=self.settings.model,
            description="Such as anthropic:claude-sonnet-4-6. Unset: $LLM_QC_MODEL, or else rules.",
        )

        @dg.resource(config_schema={"model": model}, description="The store and its review panel.")
        def gate(context: dg.InitResourceContext) -> Gate:
            return self.open_gate(**context.resource_config)

        return gate

    def asset(self, name: str, description: str, *upstream: str, **arguments: Any) -> Decorator:
        """`dagster.asset`, with what all the gate's assets share."""
        arguments.setdefault("partitions_def", self.partitions)
        decorator: Decorator = dg.asset(
            key=self.key(name),
            description=description,
            deps=[self.key(other) for other in upstream],
            group_name=self.name("gate"),
            required_resource_keys={self.name("gate")},
            **arguments,
        )
        return decorator

    def assets(self, step: str, **described: tuple[str, str]) -> Decorator:
        """Partitioned assets, each with its description and upstream asset, that share a step.

        A step costs Dagster more than these assets' own work.
        """
        specs = [
            dg.AssetSpec(
                self.key(name),
                description=description,
                deps=[self.key(upstream)],
                partitions_def=self.partitions,
                skippable=True,
            )
            for name, (description, upstream) in described.items()
        ]
        return dg.multi_asset(
            name=self.name(step),
            specs=specs,
            can_subset=True,
            group_name=self.name("gate"),
            required_resource_keys={self.name("gate")},
        )

    def gate(self, context: dg.AssetExecutionContext | dg.OpExecutionContext) -> Gate:
        gate: Gate = getattr(context.resources, self.name("gate"))
        return gate
