"""Consumers of accepted data."""
