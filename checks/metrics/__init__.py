"""Sums over scored rows that can be added in any order, and the metrics that follow from them."""
