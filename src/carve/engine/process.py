"""Settings for a process that is ours alone: the command, or a stage. A library call sets none."""

import atexit
import gc
import os


def prepare() -> None:
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    # Full collections over torch's and transformers' objects take a quarter of start-up and exit.
    gc.set_threshold(*gc.get_threshold()[:2], 1000)
    atexit.register(gc.freeze)
