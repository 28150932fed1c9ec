"""How good and how steady the models are, on public tables."""
