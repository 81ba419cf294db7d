import gzip
import json
import random
import string
from datetime import UTC, datetime

import pyarrow as pa
import pytest

from llm_qc.audit.findings import Decision, Finding, Outage, Range
from llm_qc.audit.logs import MOST_OUTAGES, LogReading
from llm_qc.capture import logs
from llm_qc.capture.files import find_files
from llm_qc.capture.logs import LOG_SCHEMA, is_log, read_log
from llm_qc.capture.logs.text import LONGEST_KEPT
from llm_qc.capture.records import MISSING
from llm_qc.core.errors import InputError
from llm_qc.core.names import Instrument
from llm_qc.core.times import SECOND, Span, from_ns, iso, to_ns

START = to_ns(datetime(2025, 5, 6, 13, tzinfo=UTC))
HOUR = Span(START, START + 3600 * SECOND)
BTC = Instrument("binance-usdm", "BTCUSDT")


def at(seconds, text):
    return f"{iso(from_ns(START + int(seconds * SECOND)))} {text}\n"


@pytest.fixture
def reading(saved):
    def read(text, instrument=BTC, zone=None):
        return LogReading([("a.log", read_log(saved(text), zone, START))], instrument, HOUR)

    return read


def rows(file, zone=None):
    return pa.Table.from_batches(read_log(file, zone, START), LOG_SCHEMA).to_pylist()


@pytest.mark.parametrize(
    "line",
    [
        "2025-05-06T13:00:09.000Z WARN websocket disconnected",
        "2025-05-06 13:00:09,000 : WARNING : BINANCE_FUTURES: connection closed",
        "[2025-05-06 15:00:09.000000000 +02:00] [warning] connection lost",
        "WARNING collector 2025/05/06 08:00:09-0500 reconnecting in 1 s",
        "\x1b[2m2025-05-06T13:00:09.000000Z\x1b[0m \x1b[33m WARN\x1b[0m websocket error",
        '{"level":"warn","error":null,"msg":"disconnected","ts":1746536409.0}',
        '{"expiry":"2030-01-01T00:00:00Z","time":1746536409000,"level":"warn","msg":"ws closed"}',
        '{"@timestamp": "2025-05-06T13:00:09Z", "severity": "WARNING", "message": "pong timeout"}',
        '{"log":"websocket timed out, disconnected\\n","time":"2025-05-06T13:00:09.000000000Z"}',
        'time="2025-05-06T13:00:09Z" level=warning msg="stream closed"',
        "May  6 13:00:09 host collector[312]: warning: connection reset by peer",
        "<28>1 2025-05-06T13:00:09Z host collector 312 - - WARN lost the connection",
        "Tue May  6 13:00:09 2025 WARN disconnected",
        "06.05.2025 13:00:09 WARN disconnected",
        "W0506 13:00:09.000000 312 feed.cc:10] connection lost",
        "1746536409.000 WARN disconnected",
    ],
)
def test_every_style_gives_the_time_the_level_and_the_outage(line, reading, saved):
    assert is_log(line.encode())
    assert reading(line).outages == [Outage("a.log", 1, START + 9 * SECOND, MISSING)]
    assert rows(saved(line))[0]["level"] == logs.Level.WARNING


@pytest.mark.parametrize(
    "head",
    [
        "",
        "# Policy\n" + "Data must be good.\n" * 20 + "2025-05-06 13:00:00 is an example time\n",
        "time,price\n2025-05-06 13:00:09,61800.1\n2025-05-06 13:00:10,61800.2\n",
        '2025-05-06T13:00:09.000Z {"channel":"book","data":[]}\n',
    ],
)
def test_documents_and_data_are_not_logs(head):
    assert not is_log(head.encode())


@pytest.mark.parametrize("order", ["labels level msg", "level labels msg", "msg level labels log"])
def test_a_long_json_line_keeps_its_level_and_its_message(order, reading):
    fields = {
        "labels": {f"app.example/{name}": "market data collector" for name in "abcdefghijkl"},
        "level": "warn",
        "msg": "sizes are being rounded",
        "log": "main",
    }
    line = {"ts": 1746536409} | {name: fields[name] for name in order.split()}
    [shown] = reading(json.dumps(line)).digest([]).lines
    assert '"level": "warn"' in shown.text and '"msg": "sizes are being rounded"' in shown.text


def test_the_bundle_has_one_outage_from_its_disconnect_line(real_data):
    (file,) = find_files([real_data / "captures/bundle/collector-log.txt"])
    start = to_ns(datetime(2026, 8, 18, 9, 30, tzinfo=UTC))
    found = LogReading([(file.name, read_log(file, None))], BTC, Span(start, start + SECOND))
    assert found.outages == [Outage(file.name, 2, start - 60_000_000, start - 21_000_000)]
    assert [line.line for line in found.digest([]).lines] == [1, 2, 3, 4, 5, 6, 7]
    assert found.limitations == []


@pytest.mark.parametrize(
    ("text", "instrument", "ours"),
    [
        ("disconnected; will retry", BTC, True),
        ("RETRY after disconnect", BTC, True),
        ("BTC-USDT-PERP disconnected", BTC, True),
        ("btcusdt@depth ethusdt@depth disconnected", BTC, True),
        ("ETHUSDT disconnected", BTC, False),
        ("ethusdt@depth@100ms disconnected", BTC, False),
        ("BTCUSDC disconnected", BTC, False),
        ("1000BTCUSDT disconnected", BTC, False),
        ("BYBIT: BTCUSDT disconnected", BTC, False),
        ("BINANCE_DELIVERY: disconnected", BTC, False),
        ("wss://fstream.binance.com disconnected", BTC, True),
        ("wss://fstream.binance.com disconnected", Instrument("binance-spot", "BTCUSDT"), False),
        ("BTCUSD_210924 disconnected", Instrument("binance-coinm", "BTCUSD_210924"), True),
        ("BTCUSD_211231 disconnected", Instrument("binance-coinm", "BTCUSD_210924"), False),
        ("BTC/USD disconnected", Instrument("kraken", "XBT/USD"), True),
        ("BTC-USDT disconnected", Instrument("okx", "BTC-USDT-SWAP"), False),
        ("币安人生USDT disconnected", Instrument("binance-spot", "币安人生USDT"), True),
        ("币安人生USDT disconnected", BTC, False),
        ("ETHUSDT and ABC-XYZ disconnected", Instrument("okx", "ABC-XYZ"), True),
    ],
)
def test_a_line_is_ours_unless_it_names_only_others(text, instrument, ours, reading):
    found = reading(at(5, f"WARN {text}"), instrument)
    assert len(found.outages) == len(found.digest([]).lines) == ours


@pytest.mark.parametrize(
    "text",
    [
        "WARN collector::binance: missing depth feed has been detected. symbol=btcusdt",
        "INFO heartbeat disconnects=0 reconnect=true",
        "INFO no disconnect since start, auto-reconnect is on",
        "ERROR postgres connection lost",
        "INFO connected",
    ],
)
def test_lines_that_are_not_outages(text, reading):
    assert reading(at(5, text)).outages == []


def test_outages_pair_up_and_stay_within_a_minute_of_the_interval(reading):
    text = at(-600, "disconnected") + at(-599, "connected") + at(1, "connection closed")
    text += at(2, "reconnecting") + at(3, "connected") + at(9, "reconnected")
    spans = [((o.start - START) / SECOND, (o.end - START) / SECOND) for o in reading(text).outages]
    assert spans == [(1, 3), (9, 9)]


def test_endless_outages_are_bounded_and_all_covered(reading):
    found = reading("".join(at(n, "disconnected") + at(n + 0.5, "connected") for n in range(900)))
    assert len(found.outages) == MOST_OUTAGES
    assert found.outages[-1].end == START + int(899.5 * SECOND)


@pytest.mark.parametrize("block", [1, logs.BLOCK_CHARACTERS])
def test_a_traceback_belongs_to_its_entry(block, reading, monkeypatch):
    monkeypatch.setattr(logs, "BLOCK_CHARACTERS", block)
    frames = '  File "feed.py", line 3, in run\n' * 1000
    trace = f"Traceback (most recent call last):\n{frames}ConnectionResetError: [Errno 104]\n"
    text = at(1, "ERROR ETHUSDT handler failed") + trace + at(2, "ERROR BTCUSDT failed") + trace
    assert reading(text).outages == [Outage("a.log", 2006, START + 2 * SECOND, MISSING)]


def test_saved_on_windows_reads_the_same(saved):
    text = at(1, "INFO démarré") + "\n" + at(2, "WARN disconnected")
    assert rows(saved("\ufeff" + text.replace("\n", "\r\n"))) == rows(saved(text))


def test_a_time_without_a_zone_is_never_silently_placed(reading):
    text = "2025-05-06 15:00:09,333 : WARNING : connection closed\n"
    assert "log_timezone" in reading(text).limitations[0].text
    assert "taken as UTC" in reading(text.replace(" 15:", " 13:")).limitations[0].text
    told = reading(text, zone="Europe/Berlin")
    assert (told.outages[0].start, told.limitations) == (START + 9_333_000_000, [])
    with pytest.raises(InputError, match="Mars/Olympus"):
        reading(text, zone="Mars/Olympus")


def test_the_hour_that_clocks_repeat_is_marked(saved):
    (row,) = rows(saved("2025-10-26 02:30:00 INFO still running\n"), "Europe/Berlin")
    assert row["caveat"] == logs.Caveat.HOUR_AMBIGUOUS


def test_syslog_crosses_new_year(saved):
    file = saved("Dec 31 23:59:59 host c: a b\nJan  1 00:00:00 host c: a b\n")
    (batch,) = read_log(file, None, to_ns(datetime(2025, 1, 1, tzinfo=UTC)))
    assert [from_ns(time).year for time in batch["time"].to_pylist()] == [2024, 2025]


def test_a_date_that_could_be_read_two_ways_is_refused(saved):
    with pytest.raises(InputError, match=r"line 1: .*day first"):
        rows(saved("05/06/2025 13:00:09 WARN disconnected\n"))


def test_secrets_never_reach_the_rows(saved):
    text = at(1, "ERROR GET /depth?signature=hunter2hunter2") + "KeyError: api_key='hunter3'\n"
    assert "hunter" not in str(rows(saved(text)))


def test_a_cut_off_archive_keeps_its_lines_and_says_so(reading):
    noise = "".join(at(2 + n / 10, f"INFO wrote {n * 7919} rows") for n in range(5000))
    found = reading(gzip.compress((at(1, "WARN disconnected") + noise).encode())[:-2000])
    assert len(found.outages) == 1
    assert "cut off" in found.limitations[0].text


@pytest.mark.parametrize("flood", [500, 30_000])
def test_ids_made_of_letters_do_not_crowd_out_a_rare_line(reading, flood):
    dice = random.Random(flood)
    ids = ("".join(dice.choices(string.ascii_letters, k=10)) for _ in range(flood))
    lines = [at(n / 10, f"INFO answered {id_} in {n % 120} ms") for n, id_ in enumerate(ids)]
    lines += [at(3500, "INFO feed switched to testnet")]
    assert "testnet" in reading("".join(lines)).digest([]).lines[-1].text


@pytest.mark.parametrize(
    ("form", "routine", "grave"),
    [
        ('{{"level":{},"time":"2025-05-06T{}Z","msg":"{}"}}', 30, 40),
        ("<{}>1 2025-05-06T{}Z host collector - - - {}", 30, 28),
        ("{}0506 {}.000000 1 feed.go:7] {}", "I", "W"),
    ],
)
def test_a_warning_with_a_coded_level_stands_out_from_a_flood(reading, form, routine, grave):
    dice, words = random.Random(1), ["queue", "book", "worker", "flush", "batch", "rotate"]
    entries = [(routine, " ".join(dice.choices(words, k=dice.randint(2, 7)))) for _ in range(3000)]
    entries[1900:2100] = [(routine, "queue is filling")] * 200
    entries[2000] = grave, "queue is filling"
    lines = [
        form.format(level, f"13:{n // 60:02}:{n % 60:02}", message)
        for n, (level, message) in enumerate(entries)
    ]
    assert lines[2000] in [line.text for line in reading("\n".join(lines)).digest([]).lines]


def test_a_flood_is_folded_and_what_matters_survives(reading):
    dice = random.Random(1)

    def word():
        return "".join(dice.choices("ghijklmnop", k=9))

    lines = [at(n / 20, f"INFO wrote {n} rows id={dice.getrandbits(64):x}") for n in range(60_000)]
    lines[::40] = [at(n * 2, f"INFO visited {word()}") for n in range(1500)]
    lines[30_001] = at(1500, "WARN feed switched to testnet")
    lines[50_001] = at(2500.05, "INFO rotated the output")
    lines.append(at(7200, "ERROR in another hour"))
    moment = START + 2500 * SECOND
    finding = Finding(
        id="D1",
        topic="depth",
        invariant="",
        decision=Decision.QUARANTINE,
        source="",
        evidence="",
        ranges=[Range.of_time(moment, moment, "")],
        remedy="",
    )
    digest = reading("".join(lines)).digest([finding])
    assert {30_002, 50_002} <= {line.line for line in digest.lines}
    assert all(line.text == lines[line.line - 1].strip() for line in digest.lines)
    assert sum(line.repeats for line in digest.lines if "wrote" in line.text) == 58_498
    assert sum(len(line.text) + 45 for line in digest.lines) <= 5000
    assert "another hour" not in str(digest)
    assert "lack of room" in digest.left_out


def test_damaged_logs_give_rows_or_a_clear_refusal(saved):
    dice = random.Random(2)
    text = at(1, "WARN BTCUSDT disconnected") + "May  6 13:00:09 h c: é\n  x\n"
    text += '{"ts":1746536409.5,"msg":"connected"}\n'
    for _ in range(50):
        data = bytearray(text.encode() * 2)
        for _ in range(dice.randrange(1, 12)):
            place = dice.randrange(len(data))
            data[place : place + dice.randrange(3)] = dice.choice(
                [dice.randbytes(1), b"99", b"\n", b"\r", b"0" * 5000]
            )
        is_log(bytes(data))
        found = rows(saved(bytes(data)))
        assert all(row["time"] > 0 and len(row["text"]) <= LONGEST_KEPT for row in found)
        assert [row["line"] for row in found] == sorted({row["line"] for row in found})
