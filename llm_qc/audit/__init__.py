"""Columns to findings. Everything here is exact; no model is involved."""
