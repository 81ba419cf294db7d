"""Takes keys, signatures and tokens out of text before it is stored or sent to a model."""

import re

_NAME = (
    r"(?:api[_ -]?key|access[_-]?key(?:[_-]?id)?|listen[_-]?key|private[_-]?key"
    r"|secret(?:[_ -]?key)?|signature|[_-]sign|\bsign|\bsig|\bkey|\bauth|token|credentials?"
    r"|passw(?:or)?d|passphrase|\bpwd|[_-]pass|\bpass)"
)
_QUOTE = r"""\\?["']"""
_IS = rf"(?:{_QUOTE})?(?: ?(?:=>|[:=]|%3D) {{0,8}})"
_KEEP_NAME = r"\1[redacted]"

RULES: tuple[tuple[str, str], ...] = (
    (r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*-----|$)", "[redacted]"),
    (rf"(?i)((?:authorization|cookie){_IS}(?:{_QUOTE})?)[^\r\n\"'\\]+", _KEEP_NAME),
    (r"(?i)(\bbearer )[\w.~+/=-]{12,}", _KEEP_NAME),
    (rf"(?i)({_NAME}{_IS}b?\\?\")[^\r\n\"]*[^\r\n\"\\]", _KEEP_NAME),
    (rf"(?i)({_NAME}{_IS}b?\\?')[^\r\n']*[^\r\n'\\]", _KEEP_NAME),
    (rf"(?i)({_NAME}{_IS})(?:[^\s\"'\\&b]|b[^\s\"'\\&])[^\s\"'&]*", _KEEP_NAME),
    (rf"(?i)(--[a-z-]{{0,20}}{_NAME} +)[^\s-]\S*", _KEEP_NAME),
    (r"(://)[^\s/@:]{0,200}:[^\s/]{1,200}@", r"\1[redacted]@"),
    (r"(hooks\.slack\.com/|/api/webhooks/|api\.telegram\.org/bot)[\w/:-]+", _KEEP_NAME),
    (r"\b(?:sk|tvly|xox[a-z]|gh[opsu]|github_pat|hf)[_-][\w-]{16,}", "[redacted]"),
    (r"\b(?:A[KS]IA[A-Z0-9]{16}|AIza[\w-]{30,}|eyJ[\w.-]{16,})", "[redacted]"),
    # Unnamed secrets: exchange keys, HMACs, base64. No id, price or symbol is this long.
    (r"(?m)[A-Za-z0-9+/]{40,200}={1,2}|^[A-Za-z0-9+/]{64}$", "[redacted]"),
    (r"[A-Za-z0-9]{40,}|\b[A-Fa-f0-9]{32,}\b", "[redacted]"),
)
"""(pattern, replacement), applied in order. Each means the same to `re` and to RE2, so it can be
given to `pyarrow.compute.replace_substring_regex`."""

ANY_SECRET = "|".join(re.sub(r"^(?:\(\?(\w)\))?(.*)", r"(?\1:\2)", rule) for rule, _ in RULES)
"""Matches wherever a rule would: one pass finds the few lines that need the rules."""

_COMPILED = [(re.compile(pattern, re.ASCII), replacement) for pattern, replacement in RULES]


def redact(text: str) -> str:
    for pattern, replacement in _COMPILED:
        text = pattern.sub(replacement, text)
    return text
