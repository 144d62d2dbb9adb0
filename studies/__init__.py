"""Benchmarks, the judge, the calibration of the gate, and speed. None of it is in the wheel."""
