"""The largest input that is accepted. docs/probes.md states the same figures."""

from carve.errors import BadInput

MAX_FILE_BYTES = 256 * 2**20
MAX_ROW_BYTES = 4 * 2**20
MAX_ROWS = 100_000
MAX_TRAINING_ROWS = 1_000_000
MAX_ROW_CHARACTERS = 100_000


def require_size(source: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise BadInput(
            f"{source} is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB, once unpacked."
        )
