"""Log levels that are written as a code instead of a word."""

_FACILITIES, _SEVERITIES, _SYSLOG_WARNING = 24, 8, 4
_GRAVE_PRIORITIES = "|".join(
    str(priority)
    for priority in range(_FACILITIES * _SEVERITIES)
    if priority % _SEVERITIES <= _SYSLOG_WARNING
)

CODED_WARNING = (
    r'\b(?:WRN|FTL|EMERG)\b|^[WEF]\d{4} |"level(?:no)?": ?[4-6]0\b|"levelno": ?30\b'
    rf'|"PRIORITY": ?"?[0-4]\b|^<0*(?:{_GRAVE_PRIORITIES})>'
)
"""Warnings and worse, as zerolog, glog, pino, Python's levelno, journald and syslog spell them.

It suits both `re` and pyarrow."""
