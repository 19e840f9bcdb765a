"""Finding the inputs of a BIDS dataset, and checking them."""
