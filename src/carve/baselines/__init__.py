"""The methods that CARVE is compared with."""
