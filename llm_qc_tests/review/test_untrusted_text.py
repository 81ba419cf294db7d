import pyarrow as pa
import pyarrow.compute as pc
import pytest
from markdown_it import MarkdownIt

from llm_qc.core.redact import ANY_SECRET, RULES, redact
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
    f"-----BEGIN RSA PRIVATE KEY-----\n{SECRET}\n-----END RSA PRIVATE KEY-----",
]
HARMLESS = [
    "REST snapshot received lastUpdateId=900100 request_id=snap-77",
    "first buffered event U=71234567890123 u=71234567890456 connection_id=conn-42",
    'File "/opt/collector/lib/python3/websockets/legacy/protocol/frames/reader.py", line 9',
    "wss://stream.example:9443/ws/btcusdt@depth@100ms closed, signal=15 design=a bypass=no",
    "1723161255030314667 price=0.00000812 ClientConnectorCertificateError",
]


def redact_in_arrow(line):
    column = pa.array([line])
    if pc.match_substring_regex(column, ANY_SECRET)[0].as_py():
        for pattern, replacement in RULES:
            column = pc.replace_substring_regex(column, pattern, replacement)
    return column[0].as_py()


@pytest.mark.parametrize("line", LEAKS)
def test_secrets_go_the_same_way_in_python_and_in_arrow(line):
    assert SECRET not in redact(line)
    assert redact_in_arrow(line) == redact(line) == redact(redact(line))


@pytest.mark.parametrize("line", HARMLESS)
def test_ids_paths_and_addresses_survive(line):
    assert redact(line) == redact_in_arrow(line) == line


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
