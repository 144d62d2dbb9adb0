"""The verbs. Torch is imported only once the input has passed every check that needs no model."""
