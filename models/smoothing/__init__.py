"""Penalty strengths by the marginal likelihood, on rows in memory. A penalty is a normal prior on a term's weights."""
