"""Qualifies a panel on generated captures whose right decision is known."""
