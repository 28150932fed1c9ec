"""Devices, and the workers of a cluster."""
