"""The largest input that is accepted. docs/probes.md states the same figures."""

MAX_FILE_BYTES = 256 * 2**20
MAX_ROWS = 100_000
MAX_ROW_CHARACTERS = 100_000
