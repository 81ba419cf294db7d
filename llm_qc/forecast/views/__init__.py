"""What a person sees, as blocks of plain text that the terminal and the Dagster UI both draw."""
