"""Training and comparison of several configs under one budget."""
