"""Decode, audit, review, publish: the steps that the commands and the assets share."""
