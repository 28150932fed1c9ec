"""From test rows to figures: both models score them, and the sums become an evaluation."""
