"""Read probe rows, check them and split them."""
