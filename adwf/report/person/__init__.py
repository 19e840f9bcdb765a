"""The page of one new person: a saved model's prediction, and their z-scores."""
