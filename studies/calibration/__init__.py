"""How often the gate is wrong, on tiny adapters whose truth is known."""
