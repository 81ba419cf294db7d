"""From an audit to a report: a proposer, judges with their own evidence, and the proven floor."""
