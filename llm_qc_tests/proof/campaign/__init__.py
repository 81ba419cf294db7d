"""Damages captures at random and compares the product's answer with the reference's.

python -m llm_qc_tests.proof.campaign --cases 10000
python -m llm_qc_tests.proof.campaign --first 1234 --cases 1 --keep /tmp/case    # one case again
"""
