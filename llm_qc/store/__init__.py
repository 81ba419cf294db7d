"""Partitions, their verdicts, and the gated reader."""
