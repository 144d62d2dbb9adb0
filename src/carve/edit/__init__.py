"""Our edits. Each takes a task, factors and its own settings, and returns new factors."""
