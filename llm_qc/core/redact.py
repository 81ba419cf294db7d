"""Takes keys, signatures and tokens out of text before it is stored or sent to a model."""

import re

_PLAIN_NAME = (
    r"(?:(?:api|access|listen|private|signing|session|account)[_ -]?key|secret(?:[_ -]?key)?"
    r"|passw(?:or)?d|passphrase)s?(?:[_-][A-Za-z0-9_]{1,20})?"
)
"""These mean a secret wherever they stand; the rest of _NAME only before a sign such as `=`."""
_NAME = (
    rf"(?:{_PLAIN_NAME}|signature|[_-]sign|\bsign|\bsig|\bkey|\bauth|token|credentials?"
    r"|hmac|\bjwt|\bpwd|[_-]pass|\bpass|(?-i:_KEY))"
)
_QUOTE = r"""\\?["']"""
_IS = rf"(?:{_QUOTE})?[ \t]{{0,8}}(?:=>|[:=]|%3D)[ \t]{{0,8}}"
_BESIDE = rf"(?:(?: is)?[ \t]{{1,8}}|{_QUOTE}, ?|[>(])"
_OPENER = r"(?:b|\[|Some\()?"
_KEEP_NAME = r"\1[redacted]"

RULES: tuple[tuple[str, str], ...] = (
    (r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*-----|$)", "[redacted]"),
    (rf"(?i)((?:authorization|cookie){_IS}(?:{_QUOTE})?)[^\r\n\"'\\]+", _KEEP_NAME),
    (r"(?i)(\bbearer )[\w.~+/=-]{12,}", _KEEP_NAME),
    (rf"(?i)({_NAME}{_IS}{_OPENER}\\?\")[^\r\n\"]*[^\r\n\"\\]", _KEEP_NAME),
    (rf"(?i)({_NAME}{_IS}{_OPENER}\\?')[^\r\n']*[^\r\n'\\]", _KEEP_NAME),
    (rf"(?i)({_NAME}{_IS})(?:[^\s\"'\\&b]|b[^\s\"'\\&])[^\s\"'&]*", _KEEP_NAME),
    # In a sentence, a pair or a tag, only quotes or a digit tell a secret from the next word.
    (rf"(?i)({_PLAIN_NAME}{_BESIDE}b?{_QUOTE})[^\s\"'\\,:]{{4,}}", _KEEP_NAME),
    (rf"(?i)({_PLAIN_NAME}{_BESIDE})[\w+/-]*\d[^\s\"'<)]*", _KEEP_NAME),
    (rf"(?i)(--[a-z-]{{0,20}}{_NAME} +)[^\s-]\S*", _KEEP_NAME),
    (r"(://)[^\s/@:]{0,200}:[^\s/]{1,200}@", r"\1[redacted]@"),
    (r"(https?://)[\w.~-]{8,200}@", r"\1[redacted]@"),
    (r"( (?:-u|--user) [^\s:]{1,200}:)\S+", _KEEP_NAME),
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

_SECRET_WORD = re.compile(r"(?i:key[^e]|secret|token|sign|auth|login|session|credential)")
_UNNAMED_WORD = re.compile(r"[A-Za-z0-9]{16}")
MAYBE_RANDOM = f"{_SECRET_WORD.pattern}|{_UNNAMED_WORD.pattern}"
"""Matches wherever `without_random_words` would change anything."""

_COMPILED = [(re.compile(pattern, re.ASCII), replacement) for pattern, replacement in RULES]
_LONG_WORD = re.compile(r"[A-Za-z0-9]{12,}")
_SYLLABLE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")


def redact(text: str) -> str:
    for pattern, replacement in _COMPILED:
        text = pattern.sub(replacement, text)
    return without_random_words(text)


def without_random_words(text: str) -> str:
    """A key changes between capitals, small letters and digits far more often than a name does."""

    def judged(match: re.Match[str]) -> str:
        word = match[0]
        syllables = len(_SYLLABLE.findall(word))
        if 4 * syllables <= len(word):
            return word
        mixed = not (word.islower() or word.isupper())  # Hexadecimal ids stay.
        random = mixed and _UNNAMED_WORD.match(word) and 3 * syllables > len(word)
        named = _SECRET_WORD.search(text, max(match.start() - 80, 0), match.start())
        return "[redacted]" if random or named else word

    return _LONG_WORD.sub(judged, text)
