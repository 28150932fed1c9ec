"""The search for curves and pairs, and for every term's penalty, on a sample of the training rows."""
