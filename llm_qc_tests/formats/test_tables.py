import gzip
import io
import json
import random
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import llm_qc
from llm_qc.capture.containers import parquet_table
from llm_qc.capture.containers.frames import as_file
from llm_qc.capture.files import find_files
from llm_qc.capture.lines import blocks
from llm_qc.capture.records import INVALID, MISSING, SELL, SNAPSHOT, Stream
from llm_qc.core.errors import InputError
from llm_qc.core.names import Instrument
from llm_qc.synthetic import MEME, generate, write
from llm_qc_tests.formats.decoded import batches, contents, marks, messages

SPOT, USDM = Instrument("binance-spot", "BTCUSDT"), Instrument("binance-usdm", "BTCUSDT")
T = 1_746_536_400_000_000
BOOK = f"""\
exchange,symbol,timestamp,local_timestamp,is_snapshot,side,price,amount
binance-futures,BTCUSDT,{T},{T + 10},true,bid,100.5,2
binance-futures,BTCUSDT,{T},{T + 11},true,ask,101,3.25
okex-swap,BTC-USDT-SWAP,{T},{T + 12},true,ask,8.12e-6,123456789012345.678
binance-futures,BTCUSDT,{T + 1000},{T + 1010},false,bid,100.5,0
binance-futures,BTCUSDT,{T + 1000},{T + 1010},false,ask,102,1
binance-futures,BTCUSDT,{T + 2000},{T + 2010},false,ask,102,7
"""


def test_rows_become_messages_and_a_run_of_snapshot_rows_is_one(saved):
    found = contents(saved(BOOK))
    assert [(m["flags"], m["last"], m["levels"]) for m in found[USDM, Stream.DEPTH]] == [
        (SNAPSHOT, MISSING, [(100.5, 2), (-101, Decimal("3.25"))]),
        (0, MISSING, [(100.5, 0), (-102, 1)]),
        (0, MISSING, [(-102, 7)]),
    ]
    (other,) = found[Instrument("okx", "BTC-USDT-SWAP"), Stream.DEPTH]
    assert other["levels"] == [(-0.00000812, Decimal("123456789012345.678"))]


def _each_line(change):
    return "".join(change(line) + "\n" for line in BOOK.splitlines())


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + BOOK.replace("\n", "\r\n"),
        BOOK.replace("\n", "\n\n,,,\n"),
        BOOK.rstrip(),
        BOOK.replace(",", "\t"),
        BOOK.replace(",", " , "),
        BOOK.replace(",", ";").replace(".", ","),
        BOOK.upper(),
        "Book export\n\n" + BOOK,
        BOOK + BOOK.partition("\n")[0],
        _each_line(lambda line: ",".join(reversed(line.split(",")))),
        _each_line(lambda line: '"' + line.replace(",", '","') + '"'),
        _each_line(lambda line: '"a,b",' + line + ",,"),
    ],
)
def test_a_table_as_people_save_it_reads_the_same(text, saved):
    assert contents(saved(text)) == contents(saved(BOOK, "clean"))
    assert marks(saved(text)) == []


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("100.5,2", "100.50000000000001,2", "line 2: a number is too long"),
        ("100.5,2", '"100,5",2', "line 2: a number has a separator"),
        (",3.25", ",3 250", "line 3: a number has a separator"),
        ("exchange,", "place,", "line 1: .* needs columns venue"),
        ("local_timestamp", "time", "two columns both stand for time"),
        (",17465364", ",2025-05-06 13:00:00.", "line 2: time is .* with its zone"),
        ("is_snapshot", "update_id", "line 2: update_id is 'true'"),
    ],
)
def test_a_table_that_cannot_be_read_says_why(old, new, message, saved):
    with pytest.raises(InputError, match=message):
        contents(saved(BOOK.replace(old, new)))


def test_points_beside_decimal_commas_are_not_taken_for_decimals(saved):
    text = BOOK.replace(",", ";").replace(".", ",").replace(";7\n", ";7.000\n")
    with pytest.raises(InputError, match="line 7: a number has a separator"):
        contents(saved(text))


def test_a_table_with_no_rows_does_not_stop_the_others(saved, tmp_path):
    saved(BOOK, "a.csv")
    empty = saved(BOOK.partition("\n")[0], "b.csv"), saved('{"symbol":"X","trades":[]}', "c.json")
    assert len(llm_qc.check([tmp_path / "a.csv", *(file.url for file in empty)])) == 2


@pytest.mark.parametrize("level", ["ask,-102,7", "ask,0,7", "ask,102,NaN", "ask,102,", "up,102,7"])
def test_a_bad_level_marks_its_event_invalid(level, saved):
    last = contents(saved(BOOK.replace("ask,102,7", level)))[USDM, Stream.DEPTH][-1]
    assert (last["flags"], last["levels"]) == (INVALID, [])


def test_damage_is_marked_with_the_times_around_it(saved):
    (mark,) = marks(saved(BOOK.replace("ask,102,1", "ask,102")))
    assert mark == ("unreadable", 6, (T + 1000) * 1000, (T + 2000) * 1000)
    assert marks(saved(BOOK[:-20])) == [("torn", 7, (T + 1000) * 1000, MISSING)]
    cut = saved(gzip.compress(BOOK.replace(",7\n", ",7000\n").encode(), 0)[:-10])
    assert [mark.kind for mark in marks(cut)] == ["torn"]
    assert len(contents(cut)[USDM, Stream.DEPTH]) == 1


def test_block_edges_change_nothing(tmp_path, monkeypatch):
    markets = [generate("bybit", seconds=4, symbol=symbol) for symbol in ("AUSDT", "BUSDT")]
    files = find_files(write(markets, tmp_path, "tardis-csv"))
    whole = contents(*files, without=())
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 1500)
    assert contents(*files, without=()) == whole


@pytest.mark.parametrize("kind", ["book", "trades"])
def test_a_table_of_many_instruments_reads_like_a_file_for_each(kind, tmp_path, monkeypatch):
    markets = [generate("bybit", seed=n, seconds=2, symbol=f"C{n}USDT") for n in range(40)]
    apart = [path for path in write(markets, tmp_path, "tardis-csv") if kind in path.name]
    headers, *_ = apart[0].read_text().splitlines()
    rows = [row for path in apart for row in path.read_text().splitlines()[1:]]
    rows.sort(key=lambda row: row.split(",")[3])
    (tmp_path / "all.csv").write_text("\n".join([headers, *rows]))
    expected = contents(*find_files(apart))
    monkeypatch.setattr(blocks, "BLOCK_BYTES", len("".join(rows)) // 7)
    assert contents(*find_files([tmp_path / "all.csv"])) == expected
    assert len(expected) > 32


def test_real_tardis_files(real_data):
    found = contents(*find_files((real_data / "captures/layouts").glob("*.csv")))
    (snapshot,) = found[Instrument("deribit", "BTC-PERPETUAL"), Stream.DEPTH]
    assert (len(snapshot["levels"]), snapshot["levels"][0]) == (15, (-6421.5, 18640))
    trades = found[Instrument("bitmex", "XBTUSD"), Stream.TRADES]
    assert {(t["flags"], t["last"], t["price"]) for t in trades} == {(SELL, MISSING, 8531.5)}
    assert len({trade["first"] for trade in trades}) == 10


def test_tardis_liquidations_are_not_taken_for_trades(saved):
    text = f"exchange,symbol,timestamp,local_timestamp,id,side,price,amount\nx,Y,{T},{T},,buy,1,2\n"
    assert len(contents(saved(text, "x_trades_Y.csv"))) == 1
    assert contents(saved(text, "x_liquidations_Y.csv")) == {}


@pytest.mark.parametrize("aggregate", [False, True])
@pytest.mark.parametrize("feed", ["binance-spot", "binance-usdm", "binance-coinm"])
def test_an_archive_holds_the_trades_that_the_stream_sent(feed, aggregate, tmp_path):
    market = generate(feed, seconds=5, aggregate=aggregate)
    archive, live = (
        contents(*find_files(market.write(tmp_path / name, name)), without=("line", "received"))
        for name in ("binance-archive", "jsonl")
    )
    ((key, trades),) = archive.items()
    assert len(trades) == len(market.trades)
    assert trades == live[key]


def test_an_archive_needs_its_name_and_not_its_header(saved):
    row = "7,61800.1,0.5,30900.05,1723161256123,true\n"
    assert list(batches(saved(row, "btcusdt-trades-2021-01 (1).csv"))) == [(USDM, Stream.TRADES)]
    with pytest.raises(InputError, match="Name it as Binance does"):
        batches(saved(row))


def test_the_real_bundle_is_read_whatever_its_spelling_and_its_claims(real_data, saved):
    files = find_files((real_data / "captures/bundle").glob("*.json"))
    found = contents(*files)
    assert [m["first"] for m in found[SPOT, Stream.DEPTH]] == [
        900105,
        900107,
        900108,
        900110,
        900111,
    ]
    assert [m["flags"] for m in found[SPOT, Stream.AGGREGATES]] == [0, SELL, 0, 0]
    (snapshot,) = found[SPOT, Stream.SNAPSHOTS]
    assert snapshot["last"] == 900100
    assert snapshot["levels"] == [(115000.1, Decimal("0.6")), (-115000.2, Decimal("0.54"))]
    assert batches(*files)[SPOT, Stream.DEPTH].rows["line"].tolist() == [15, 24, 33, 42, 51]

    respelled = []
    for n, file in enumerate(files):
        document = json.loads(file.fs.cat(file.path)) | {"missing_update_id_range": None}
        respelled.append(saved("\ufeff" + json.dumps(document, sort_keys=True), f"{n}.txt"))
    assert contents(*respelled) == found


def _bundle(**changes):
    event = {"event_time": T, "first_update_id": 1, "final_update_id": 2, "bids": [], "asks": []}
    later = event | {"first_update_id": 3, "final_update_id": 4, "bids": [[0.1, 2]]}
    return json.dumps({"symbol": "BTCUSDT", "events": [event, event, later | changes]}, indent=1)


def test_a_bundle_keeps_repeats_empty_events_and_faults(saved):
    found = contents(saved(_bundle()))[SPOT, Stream.DEPTH]
    assert [(m["last"], m["levels"]) for m in found] == [(2, []), (2, []), (4, [(0.1, 2)])]
    for fault in ({"bids": [["1"]]}, {"bids": [["", ""]]}):
        assert contents(saved(_bundle(**fault)))[SPOT, Stream.DEPTH][-1]["flags"] == INVALID
    for fault in (
        {"final_update_id": None},
        {"first_update_id": 9},
        {"event_time": "soon"},
        {"asks": None},
    ):
        assert [mark.kind for mark in marks(saved(_bundle(**fault)))] == ["unreadable"]
    with pytest.raises(InputError, match=r"line \d+: not JSON"):
        contents(saved(_bundle()[:-20]))


def depth_row(market, message, side, price, size):
    return {
        "venue": market.venue,
        "symbol": market.symbol,
        "time": pd.Timestamp(message["time"], tz="UTC"),
        "is_snapshot": bool(message["flags"] & SNAPSHOT),
        "first_update_id": message["first"],
        "update_id": message["last"],
        "previous_update_id": None if message["previous"] == MISSING else message["previous"],
        "side": side,
        "price": price,
        "size": size,
    }


@pytest.mark.parametrize("feed", ["binance-spot", "binance-usdm", "bybit"])
def test_a_frame_with_ids_decodes_like_the_wire(feed, tmp_path, monkeypatch):
    monkeypatch.setattr(parquet_table, "BATCH_ROWS", 700)
    market = generate(feed, seconds=3, coin=MEME)
    ignored = ("line", "received")
    wire = contents(*find_files(market.write(tmp_path)), without=ignored)
    wire = {key: found for key, found in wire.items() if "levels" in found[0]}
    frame = pd.DataFrame(
        depth_row(market, message, *level)
        for found in wire.values()
        for message in found
        for level in [("bid" if k > 0 else "ask", abs(k), s) for k, s in message["levels"]]
        or [(None, None, None)]
    )
    assert contents(as_file(frame), without=ignored) == wire


def trades_frame(**changes):
    time = pd.to_datetime([T, T + 1], unit="us", utc=True).tz_convert("Asia/Tokyo")
    columns = {"Time": time, "trade_id": [5, 6], "is_buy": [True, False], "price": [0.1, 1e-8]}
    return pd.DataFrame(columns | {"size": 3, "venue": "bybit", "symbol": "X"} | changes)


def test_a_frame_is_named_by_its_content():
    frame = trades_frame()
    assert as_file(frame).name == as_file(frame.copy()).name != as_file(trades_frame(size=4)).name
    (batch,) = batches(as_file(frame.set_index("Time").astype({"venue": "category"}))).values()
    found = [(t["time"], t["last"], t["price"], t["flags"]) for t in messages(batch)]
    assert found == [(T * 1000, 5, 0.1, 0), (T * 1000 + 1000, 6, 1e-8, SELL)]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"Time": pd.Timestamp("2025-05-06")}, "no time zone"),
        ({"price": 0.1 + 0.2}, "too long .* round it"),
        ({"is_buy": [True, None]}, "line 2: is_buy"),
        ({"price": [1, "x"]}, "cannot be read"),
        ({"price": [[1], [2]]}, "not a readable"),
        ({"venue": "binance", "update_id": 5, "side": "bid"}, "first_update_id"),
    ],
)
def test_a_frame_that_cannot_be_read_exactly_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        batches(as_file(trades_frame(**changes)))


def _parquet():
    content = io.BytesIO()
    pq.write_table(pa.table(trades_frame()), content, write_page_checksum=True)
    return content.getvalue()


@pytest.mark.parametrize("sample", [BOOK.encode(), _bundle().encode(), _parquet()], ids=len)
def test_damaged_files_never_crash_a_reader(sample, saved):
    dice = random.Random(3)
    refused = 0
    for _ in range(120):
        data = bytearray(sample)
        for _ in range(dice.randrange(1, 5)):
            place = dice.randrange(len(data))
            data[place : place + dice.randrange(3)] = dice.choice(
                [dice.randbytes(1), b",", b'"', b"\n", b"9" * 30, b""]
            )
        try:
            for batch in batches(saved(bytes(data))).values():
                assert (batch.rows["time"] > 0).all()
                assert (batch.levels.size >= 0).all()
        except InputError:
            refused += 1
    assert refused


def test_one_changed_row_is_read_as_written_or_flagged(saved):
    dice = random.Random(4)
    lines = BOOK.splitlines()
    for _ in range(150):
        cells = lines[-1].split(",")
        column = dice.choice([-1, -2])
        cells[column] = "".join(dice.choices("0123456789.-e x", k=dice.randrange(6)))
        try:
            last = contents(saved("\n".join([*lines[:-1], ",".join(cells)])))[USDM, Stream.DEPTH][
                -1
            ]
        except InputError as error:
            assert "too long" in str(error) or "separator" in str(error)
            continue
        if last["flags"] != INVALID:
            assert last["levels"] == [(-float(cells[-2]), Decimal(cells[-1].strip()))]
