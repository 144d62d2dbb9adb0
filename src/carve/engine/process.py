"""Settings for a process that is ours alone: the command, or a stage. A library call sets none."""

import ctypes
import gc
import os
import platform


def prepare() -> None:
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    # Full collections over torch's and transformers' objects slow the start down.
    gc.set_threshold(*gc.get_threshold()[:2], 1000)
    _reuse_freed_memory()


def _reuse_freed_memory() -> None:
    """Otherwise glibc maps every large tensor anew, which takes longer than filling it."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(trim_threshold, 2**30)
        ctypes.CDLL(None).mallopt(mmap_threshold, 2**28)
