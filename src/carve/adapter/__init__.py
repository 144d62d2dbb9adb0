"""Read, check and write PEFT adapters."""
