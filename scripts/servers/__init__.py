"""A module for each server that tests need. It names its `SERVICE`, and must run on any Python from 3.8."""
