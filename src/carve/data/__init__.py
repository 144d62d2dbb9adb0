"""Read probe rows, check them, split them, and find other ways to ask them."""
