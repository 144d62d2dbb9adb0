"""Scores, their intervals, and the verdict."""
