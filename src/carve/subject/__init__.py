"""Find what must go in a training file, and choose the rows that must stay. No torch."""
