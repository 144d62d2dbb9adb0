"""Which settings of which edit are tried, and how one is chosen."""
