"""Load a model; encode, score, decode and train."""
