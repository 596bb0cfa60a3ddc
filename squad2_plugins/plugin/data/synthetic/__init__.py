"""Rules that make training examples closer to how people ask, and to how documents are presented."""
