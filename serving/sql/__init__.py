"""A stored model as one SELECT."""
