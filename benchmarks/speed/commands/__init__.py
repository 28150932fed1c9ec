"""Whole processes of the command line."""
