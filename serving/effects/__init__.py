"""A model's score as a sum over its columns and pairs, each measured from the average training row."""
