"""Mutates captures and holds the compiled reader to Python's own JSON parser.

NUMBA_BOUNDSCHECK=1 python -m llm_qc_tests.capture.fuzzing CASES
"""

import json
import re
import sys
import tempfile
from collections import Counter
from decimal import Decimal
from itertools import pairwise
from pathlib import Path
from random import Random

import llm_qc
from llm_qc.capture.decimals import to_decimal
from llm_qc.capture.decode import decode
from llm_qc.capture.files import one_file
from llm_qc.capture.records import EVENT, INVALID, TRADE, Batch
from llm_qc.capture.settle import Settler
from llm_qc.synthetic import BTC, FEEDS, MEME, containers_for, generate

TOKENS = [
    *(bytes([byte]) for byte in b'{}[]",:\\.-+eE09 \t\r\n\0\xff'),
    *(b"null", b"NaN", b"1e999", b"1e-999", b"9" * 30, b"[[", b"]]", b'""', b"\\u", b"{}", b"[]"),
]
NUMBER = re.compile(r"\+?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,9})?")
# The reader checks structure, but not the spelling of literals and escapes that it has no use for.
LITERAL_OR_STRING = re.compile(rb'"(?:[^"\\\0-\x1f]|\\[^\0-\x1f])*"|[\w+.-]+')


def mutate(content, random):
    for _ in range(random.choice([1, 1, 2, 8])):
        at, length = random.randrange(len(content) + 1), random.choice([0, 1, 1, 2, 9, 80])
        other = random.randrange(len(content) + 1)
        patch = random.choice([b"", random.choice(TOKENS), content[other : other + 40]])
        content = content[:at] + patch + content[at + length :]
    return content


def numbers_in(line):
    """Every number that the message spells, in order. Raises if its structure is not JSON."""
    message = line[re.match(rb"(\s*https?://\S+ -> )?[^{\[]*", line).end() :]
    json.loads(LITERAL_OR_STRING.sub(lambda m: b'""' if m[0][:1] == b'"' else b"0", message))
    words = (word.strip(b'"').decode("latin-1") for word in LITERAL_OR_STRING.findall(message))
    return [Decimal(word) for word in words if NUMBER.fullmatch(word)]


def assert_nothing_misread(path):
    """Each level and trade that was read stands in its line, price then size."""
    lines = path.read_bytes().split(b"\n")
    file = one_file(path)
    for batch in (item for item in decode(file, Settler(file)) if isinstance(item, Batch)):
        for n, row in enumerate(batch.rows):
            spelled = numbers_in(lines[row["line"] - 1])
            if batch.rows.dtype == EVENT:
                levels = batch.select([n]).levels
                read = [
                    (to_decimal(abs(k)), to_decimal(s, t))
                    for k, s, t, _ in zip(*levels, strict=True)
                ]
                assert set(read) <= set(pairwise(spelled)), row
            elif batch.rows.dtype == TRADE and not row["flags"] & INVALID:
                assert {to_decimal(row["price"]), to_decimal(row["size"], row["size_tail"])} <= set(
                    spelled
                )
            assert row["last"] == -1 or int(row["last"]) in spelled or row["last"] < 0, row


def fuzz(cases, seed=0):
    random, outcomes = Random(seed), Counter()
    with tempfile.TemporaryDirectory() as folder:
        samples = [
            b"".join(
                path.read_bytes()
                for path in market.write(f"{folder}/{n}{feed}{coin.name}", name, compress="plain")
            )
            for feed in FEEDS
            for coin in (BTC, MEME)
            for market in [generate(feed, seconds=2, depth=12, changes_per_update=3, coin=coin)]
            for n, name in enumerate(containers_for(feed))
            if name in ("jsonl", "hftbacktest", "cryptofeed", "tardis-raw")
        ]
        path = Path(folder, "btcusdt.jsonl")
        for _ in range(cases):
            path.write_bytes(content := mutate(random.choice(samples), random))
            try:
                outcomes[max(report.decision for report in llm_qc.check(path))] += 1
                if content.split(b"\n")[0].strip() not in (b"{", b"["):
                    assert_nothing_misread(path)
            except llm_qc.InputError:
                outcomes["refused"] += 1
            except BaseException as error:
                error.add_note(repr(content))
                raise
    return outcomes


if __name__ == "__main__":
    print(dict(fuzz(int(sys.argv[1]), seed=1)))
