"""Define, train and evaluate the scoring networks."""
