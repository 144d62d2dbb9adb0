"""Evidence in, scores out. Edits and observations use these too, and none of the wording."""
