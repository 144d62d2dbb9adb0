"""The five commands. Torch is imported only once the input has passed every check without it."""
