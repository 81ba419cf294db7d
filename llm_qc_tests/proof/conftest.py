from itertools import count

import pytest

import llm_qc


@pytest.fixture
def new_folder(tmp_path):
    numbers = count()
    return lambda: tmp_path / str(next(numbers))


@pytest.fixture
def check(new_folder):
    """The one report on a generated market."""

    def run(market, container="hftbacktest", **options):
        container = container if market.venue.startswith("binance") else "tardis-raw"
        (report,) = llm_qc.check(market.write(new_folder(), container), **options)
        return report

    return run


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def minutes(new_folder, store):
    """The first letter of each minute's decision about a generated market, such as "AQR"."""

    def run(market, container="hftbacktest", **options):
        container = container if market.venue.startswith("binance") else "tardis-raw"
        paths = market.write(new_folder(), container)
        reports = llm_qc.ingest(paths, store=store, every="1m", **options)
        return "".join(report.decision[0] for report in reports)

    return run
