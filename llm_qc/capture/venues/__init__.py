"""The venues. To add one, write its file and name it here."""

from llm_qc.capture.venues import binance, bybit, kraken, okx
from llm_qc.capture.venues.venue import Rule

DIALECTS = [binance.DIALECT, bybit.DIALECT, okx.DIALECT, kraken.V1, kraken.V2]
RULES = binance.RULES | bybit.RULES | okx.RULES | kraken.RULES

_ANY_OTHER = Rule("Ids prove that no message is missing, not that each one's content is unaltered.")


def rule_for(venue: str) -> Rule:
    return RULES.get(venue, _ANY_OTHER)
