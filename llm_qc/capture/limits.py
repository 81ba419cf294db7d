"""Past these, a file is refused. Each is far above what real collectors write."""

MAX_LINE_BYTES = 64 << 20
MAX_NESTING = 32
MAX_LEVELS_PER_MESSAGE = 1_000_000
MAX_RECORDS_PER_MESSAGE = 500_000
MAX_INSTRUMENTS_PER_FILE = 5_000
MAX_SYMBOL_BYTES = 64
MAX_INFLATION = 100
"""Real captures inflate about tenfold. Applied only past INFLATION_ALLOWANCE."""
INFLATION_ALLOWANCE = 128 << 20
MAX_PARTITIONS_PER_FILE = 500_000
