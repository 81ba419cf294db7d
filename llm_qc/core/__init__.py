"""Names, times and errors that every layer shares."""
