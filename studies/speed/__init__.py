"""The speed benchmark: CARVE beside a peer written on stock transformers and PEFT."""
