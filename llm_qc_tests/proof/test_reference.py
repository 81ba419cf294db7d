"""The generator and the reference are each other's check, and real captures are the reference's."""

import subprocess
import sys
from decimal import Decimal

import pytest

from llm_qc.synthetic import FEEDS, MEME, generate
from llm_qc_tests.conftest import ROOT
from llm_qc_tests.proof import reference
from llm_qc_tests.proof.recordings import REAL, real_files


@pytest.mark.parametrize("feed", FEEDS)
def test_the_reference_rebuilds_the_generators_own_book(feed, tmp_path):
    market = generate(feed, seed=8, seconds=30, coin=MEME, drift=2)
    books = []
    capture = reference.read(market.write(tmp_path), market.venue)[market.symbol]
    assert reference.judge(capture, lambda _, book: books.append(book)).decision() == "ACCEPT"
    truth = market.book(30)
    assert books[-1].top(1000)[1] == truth.asks
    assert sorted(books[-1].bids, reverse=True) == [Decimal(price) for price, _ in truth.bids]


@pytest.mark.parametrize("pattern", [p for p in REAL if not p.startswith("hftbacktest")])
def test_the_reference_accepts_real_captures(pattern, real_data):
    captures = reference.read(real_files(real_data, pattern), REAL[pattern]).values()
    assert {reference.judge(capture).decision() for capture in captures} == {"ACCEPT"}


def test_the_reference_uses_none_of_the_product():
    script = (
        "import sys, llm_qc_tests.proof.reference;"
        "sys.exit(any(name.partition('.')[0] == 'llm_qc' for name in sys.modules))"
    )
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)


@pytest.mark.parametrize("compress", ["gzip", "zstd", "zip"])
def test_a_seed_fixes_every_byte(compress, new_folder):
    one, same, other = (
        generate(seed=seed, seconds=5).write(new_folder(), compress=compress)[0].read_bytes()
        for seed in (1, 1, 2)
    )
    assert one == same != other
