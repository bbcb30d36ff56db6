"""Which model predicts people best, and whether a design can tell."""
