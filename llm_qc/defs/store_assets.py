"""The two assets that concern the whole store: what was landed, and what is covered."""

from collections import Counter
from datetime import UTC, datetime
from typing import Any

import dagster as dg
from pydantic import Field

from llm_qc.core.times import iso
from llm_qc.defs import pictures
from llm_qc.defs.halts import Halts
from llm_qc.defs.landing import Landing
from llm_qc.defs.markdown import image, table
from llm_qc.defs.metadata import Result, md
from llm_qc.defs.options import Options


class LandingConfig(dg.Config):
    only: list[str] | None = Field(None, description="URLs of files. Unset: all that are ready.")
    retry_rejected: bool = Field(False, description="Also try the files that were rejected.")


class CoverageConfig(dg.Config):
    intervals: int = Field(72, ge=1, le=1000, description="How many of the newest to show.")
    instruments: int = Field(50, ge=1, le=500, description="How many; the worst come first.")


def landed_files_asset(options: Options) -> dg.AssetsDefinition:
    check = dg.AssetCheckSpec(
        "files_readable",
        asset=options.key("landed_files"),
        description="No file in the landing folder had to be passed over.",
    )

    @options.asset(
        "landed_files",
        "The landing folder's files, each decoded once into the store.",
        partitions_def=None,
        check_specs=[check],
    )
    def landed_files(context: dg.AssetExecutionContext, config: LandingConfig) -> Result:
        gate = options.gate(context)
        landing = Landing(gate, options.landing, options.settle_seconds)
        survey = landing.survey(datetime.now(UTC), retry_rejected=config.retry_rejected)
        files = [file for file in survey.ready if config.only is None or file.url in config.only]
        landed = landing.land(files, context.log)
        if new := options.new_instruments(gate, context.instance):
            context.instance.add_dynamic_partitions(options.name("instruments"), new)

        rejected = landing.survey(datetime.now(UTC)).rejected
        reasons = (
            (r.url, r.reason, iso(r.retry_at) if r.retry_at else "on change") for r in rejected
        )
        readable = dg.AssetCheckResult(
            passed=not rejected,
            severity=dg.AssetCheckSeverity.WARN,
            metadata={"rejected": md(table(("file", "reason", "next attempt"), reasons))},
        )
        counts = ((url, len(partitions)) for url, partitions in landed.items())
        metadata: dict[str, Any] = {
            "files": len(landed),
            "landed": md(table(("file", "partitions"), counts)),
            "being written": md(table(("file",), ((f.url,) for f in survey.being_written))),
        }
        return dg.MaterializeResult(metadata=metadata, check_results=[readable])

    return landed_files


def coverage_asset(options: Options) -> dg.AssetsDefinition:
    check = dg.AssetCheckSpec(
        "none_halted", asset=options.key("coverage"), description="No instrument is halted."
    )

    # A dependency on a partitioned asset would have Dagster list all its partitions in each run.
    @options.asset(
        "coverage",
        "A heat map of the newest verdicts, instrument by time.",
        "landed_files",
        partitions_def=None,
        check_specs=[check],
    )
    def coverage(context: dg.AssetExecutionContext, config: CoverageConfig) -> Result:
        store = options.gate(context).store
        metadata: dict[str, Any] = {}
        if span := store.span():
            start = max(span.start, span.end - config.intervals * store.length)
            rows = [store.statuses(start, span.end, i) for i in store.instruments()]
            rows.sort(key=lambda row: sum(status.accepted for status in row))
            picture = pictures.heat_map(rows[: config.instruments], store.length)
            metadata["heat map"] = md(image(picture, "heat map"))
            metadata |= Counter(pictures.coverage_label(status) for row in rows for status in row)

        halts = [(h.instrument, iso(h.at), ", ".join(h.failures)) for h in Halts(store).all()]
        none_halted = dg.AssetCheckResult(
            passed=not halts,
            severity=dg.AssetCheckSeverity.WARN,
            metadata={"halted": md(table(("instrument", "since", "after"), halts))},
        )
        return dg.MaterializeResult(metadata=metadata, check_results=[none_halted])

    return coverage
