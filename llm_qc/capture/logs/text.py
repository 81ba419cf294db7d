"""What is kept of a log line's text: no secret, and no more than a judge can use."""

import pyarrow as pa
import pyarrow.compute as pc

from llm_qc.capture.arrow import to_arrow
from llm_qc.capture.columns import strings, values
from llm_qc.core.redact import ANY_SECRET, MAYBE_RANDOM, RULES, without_random_words

LONGEST_READ = 4000
LONGEST_KEPT = 400
LONGEST_WHOLE = 300
"""A judge is shown this much of a line."""

MESSAGE_KEYS, LEVEL_KEYS = "@m|msg|message|event|log", "level|levelname|severity"
_MESSAGE = rf'(?i:"(?:{MESSAGE_KEYS})"\s*:\s*")'
_LEVEL = rf'(?i:"(?:{LEVEL_KEYS})"\s*:\s*"?\w+"?,)'


def kept_text(text: pa.Array) -> pa.Array:
    return _shortened(_redacted(text))


def _redacted(text: pa.Array) -> pa.Array:
    text = pc.utf8_rtrim_whitespace(pc.utf8_slice_codeunits(text, 0, LONGEST_READ))
    suspect = pc.match_substring_regex(text, ANY_SECRET)
    clean = text.filter(suspect)
    for pattern, replacement in RULES if len(clean) else ():
        clean = pc.replace_substring_regex(clean, pattern, replacement)
    text = pc.replace_with_mask(text, suspect, clean)
    suspect = pc.match_substring_regex(text, MAYBE_RANDOM)
    clean = strings([without_random_words(line) for line in text.filter(suspect).to_pylist()])
    return pc.replace_with_mask(text, suspect, clean)


def _shortened(text: pa.Array) -> pa.Array:
    """JSON loggers often put the message last, so such a line loses its middle, not its end."""
    late = values(pc.binary_length(text)) > LONGEST_WHOLE
    late &= values(pc.find_substring_regex(text, _MESSAGE)) > LONGEST_WHOLE // 2
    middle = rf"^(\s*\{{.{{80}}).*?(?:({_LEVEL}).*?)?({_MESSAGE})"
    cut = pc.replace_substring_regex(text.filter(to_arrow(late)), middle, r"\1…\2\3")
    return pc.utf8_slice_codeunits(pc.replace_with_mask(text, to_arrow(late), cut), 0, LONGEST_KEPT)
