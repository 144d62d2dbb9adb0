"""Forget five of forty invented customers, one run after another."""
