"""Evidence in, verdict out. Nothing here loads a model or imports torch."""
