"""A second, slow implementation of the rules: the standard library only, in exact decimals.

It shares no code with the product and was written from the venues' rules. When the two disagree,
decide from the rules which is wrong; never copy the product's behaviour here to end the dispute.
"""

from llm_qc_tests.proof.reference.judging import judge
from llm_qc_tests.proof.reference.reading import read

__all__ = ["judge", "read"]
