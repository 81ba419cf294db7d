import random
import string

import pyarrow as pa
import pytest
from markdown_it import MarkdownIt

from llm_qc.capture.logs.text import kept_text
from llm_qc.core.redact import redact
from llm_qc.core.text import markdown, one_line, terminal

SECRET = "Zq7hunter2Xy"
LEAKS = [
    f"GET /api/v3/account?timestamp=1&signature={SECRET}&recvWindow=5000",
    f"headers={{'X-MBX-APIKEY': '{SECRET}'}}",
    f'{{"apiKey": "two words {SECRET}", "u": 5}}',
    f'{{"msg": "{{\\"passphrase\\":\\"{SECRET}\\"}}"}}',
    f"OK-ACCESS-SIGN: {SECRET}",
    f"BINANCE_API_SECRET = b{SECRET}",
    f"secret=b'{SECRET}'",
    f"password=a,b;{SECRET}",
    f"Authorization: Basic {SECRET}",
    f"Cookie: a=1; session={SECRET}",
    f"retrying with bearer {SECRET}",
    f"collector --api-key {SECRET} --depth 20",
    f"redis://:p@{SECRET}@cache:6379/0",
    f"wss://stream.example/ws/{SECRET * 5}",
    f"using sk-ant-api03-{SECRET}-{SECRET}",
    f"jwt eyJhbGciOiJIUzI1NiJ9.{SECRET}.abc",
    f"signed {SECRET}+{SECRET}/{SECRET}/{SECRET}==",
    f"headers=[(b'x-mbx-apikey', b'{SECRET}')]",
    f"using API key {SECRET}",
    f"the password is {SECRET}",
    f"BINANCE_KEY={SECRET} API_KEY_PROD={SECRET} signing_key\t=  {SECRET}",
    f'Config {{ secret: Some("{SECRET}"), api_keys: ["{SECRET}"] }}',
    f"<apiKey>{SECRET}</apiKey>",
    f"curl -u me:{SECRET} https://{SECRET}@git.example/repo",
    f'{{"op":"auth","args":["{SECRET}",1662350400000]}}',
    f'Client("{SECRET}p4Lk", testnet=False)',
    f"-----BEGIN RSA PRIVATE KEY-----\n{SECRET}\n-----END RSA PRIVATE KEY-----",
]
HARMLESS = [
    "REST snapshot received lastUpdateId=900100 request_id=snap-77",
    "first buffered event U=71234567890123 u=71234567890456 connection_id=conn-42",
    'File "/opt/collector/lib/python3/websockets/legacy/protocol/frames/reader.py", line 9',
    "wss://stream.example:9443/ws/btcusdt@depth@100ms closed, signal=15 design=a bypass=no",
    "1723161255030314667 price=0.00000812 ClientConnectorCertificateError",
    "KeyError: lastUpdateId in L2OrderBookSnapshot for token 1000000BABYDOGEUSDT",
    "listen key expired at 20250304T120000Z; api key is invalid; partition_key=BTCUSDT",
]


def redact_in_arrow(line):
    return kept_text(pa.array([line]))[0].as_py()


@pytest.mark.parametrize("line", LEAKS)
def test_secrets_go_the_same_way_in_python_and_in_arrow(line):
    assert SECRET not in redact(line)
    assert redact_in_arrow(line) == redact(line) == redact(redact(line))


@pytest.mark.parametrize("line", HARMLESS)
def test_ids_paths_and_addresses_survive(line):
    assert redact(line) == redact_in_arrow(line) == line


@pytest.mark.parametrize("length", [16, 18, 36])
@pytest.mark.parametrize(("line", "most_missed"), [("using {}", 50), ("login as {}", 5)])
def test_nearly_every_random_key_goes_with_no_name_to_go_by(length, line, most_missed):
    draw, alphabet = random.Random(length), string.ascii_letters + string.digits
    keys = ["".join(draw.choices(alphabet, k=length)) for _ in range(1000)]
    assert sum(key in redact(line.format(key)) for key in keys) <= most_missed


def test_what_follows_a_secret_survives():
    assert redact("token=abc lastUpdateId=77") == "token=[redacted] lastUpdateId=77"


def test_terminal_text_has_no_controls():
    assert terminal("a\x1b[2J\rb\u202e\nc") == "a\\x1b[2J\\rb\\u202e\nc"


@pytest.mark.parametrize(
    "text", ["![x](http://a/b) <b>", "# a\n\n- *b* `c` &amp;", "1. a | b \\", "- ~~a~~", "---"]
)
def test_markdown_renders_as_written(text):
    opening, inline, _ = MarkdownIt("gfm-like", {"linkify": False}).parse(markdown(text))
    assert opening.type == "paragraph_open"
    assert [(child.type, child.content) for child in inline.children] == [("text", one_line(text))]
