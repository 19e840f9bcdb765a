"""Finding BIDS inputs, checking them, and naming and guarding their derivatives."""
