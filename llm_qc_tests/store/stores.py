"""Looking at a whole store at once."""

import hashlib
from pathlib import Path

import pyarrow as pa

import llm_qc
from llm_qc.store.catalog import TABLES


def content(store, partition):
    """A digest of what readers get for a partition, or None if they are refused."""
    extent = (*partition.instrument, partition.start, partition.start + store.length)
    hashed = hashlib.md5()
    revision = store.status(partition).revision
    try:
        for table in TABLES:
            if batches := list(store.batches(*extent, table=table)):
                rows = pa.Table.from_batches(batches).combine_chunks()
                for column in rows.columns:
                    hashed.update("|".join(map(str, column.cast(pa.string()).to_pylist())).encode())
    except llm_qc.NotAccepted:
        return None
    # Four reads, each whole, may still straddle a change.
    return hashed.hexdigest() if store.status(partition).revision == revision else None


def served(root):
    store = llm_qc.Store(root)
    found = {status.partition: content(store, status.partition) for status in store.statuses()}
    return {partition: digest for partition, digest in found.items() if digest}


def tables(capture, root):
    llm_qc.ingest(capture, root, every="1m")
    return served(root)


def states(root):
    """One letter a partition: Accept, Quarantine, Repair, Pending or Void."""
    return "".join(status.state[0] for status in llm_qc.Store(root).statuses())


def accepted_files(root):
    paths = Path(root, "accepted").glob("**/*.*")
    return {str(p.relative_to(root)): hashlib.md5(p.read_bytes()).hexdigest() for p in paths}


def save(market, path):
    """As one file at exactly this path."""
    [written] = market.write(path.parent / ".writing", "tardis-raw", compress="plain")
    return written.replace(path)
