"""The book's own loading, against a dictionary."""

import numpy as np
import pytest

from llm_qc.audit.book import book_of, levels_of
from llm_qc.capture.records import Levels

ORDERS = {
    "best first": lambda keys: np.argsort(-keys, kind="stable"),
    "worst first": lambda keys: np.argsort(keys, kind="stable"),
    "shuffled": lambda keys: np.arange(len(keys)),
}


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("count", [0, 1, 33, 3000])
def test_a_snapshot_in_any_order_keeps_the_last_size_of_each_price(order, count):
    random = np.random.default_rng(count)
    keys = random.integers(1, count + 2, count) * random.choice([-1.0, 1.0], count)
    sizes = random.integers(0, 4, count).astype(float)
    levels = Levels(keys, sizes, np.zeros(count, "i4"), np.zeros(count, "u2"))
    levels = levels.select(ORDERS[order](keys))
    last = dict(zip(levels.key, levels.size, strict=True))
    held = levels_of(book_of(levels))
    expected = sorted(((key, size) for key, size in last.items() if size), reverse=True)
    assert list(zip(held.key, held.size, strict=True)) == expected
