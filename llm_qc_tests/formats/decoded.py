"""Decoded files in a form that is easy to compare."""

from collections import defaultdict

import numpy as np

from llm_qc.capture.decimals import to_decimal
from llm_qc.capture.decode import decode
from llm_qc.capture.records import EVENT, Batch, Mark
from llm_qc.capture.settle import Settler


def batches(*files):
    """One Batch for each instrument and stream."""
    found = defaultdict(list)
    for file in files:
        for item in decode(file, Settler(file)):
            if isinstance(item, Batch):
                found[item.instrument, item.stream].append(item)
    return {key: Batch.join(parts) for key, parts in found.items()}


def marks(file):
    return [item for item in decode(file, Settler(file)) if isinstance(item, Mark)]


def messages(batch, *, without=("line",)):
    """A dict for each message, with its levels as (signed price, exact size)."""
    names = [name for name in batch.rows.dtype.names if name not in without]
    found = [{name: row[name].item() for name in names} for row in batch.rows]
    if batch.rows.dtype == EVENT:
        key, size, tail, _ = batch.levels
        levels = list(zip(key.tolist(), map(to_decimal, size, tail), strict=True))
        for message, end in zip(found, np.cumsum(batch.rows["levels"]), strict=True):
            message["levels"] = levels[end - message["levels"] : end]
    return found


def contents(*files, without=("line",)):
    return {key: messages(batch, without=without) for key, batch in batches(*files).items()}
