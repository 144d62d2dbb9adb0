"""Rows for studies in which the right result is known."""
