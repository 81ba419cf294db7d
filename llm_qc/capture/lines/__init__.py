"""Captures that hold one JSON message a line."""
