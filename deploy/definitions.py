"""The gate of a cluster. Add your own assets and the other arguments of `build_gate` here."""

import os

import dagster as dg

from llm_qc.defs import build_gate

defs = dg.Definitions.merge(
    build_gate(
        landing=os.environ["LLM_QC_LANDING"],
        store=os.environ["LLM_QC_STORE"],
        start=os.environ["LLM_QC_START"],
        every=os.environ.get("LLM_QC_EVERY", "1h"),
        settle_seconds=0,  # An S3 object appears only once it is whole.
        automate=False,
    ),
    dg.Definitions(executor=dg.in_process_executor),
)
