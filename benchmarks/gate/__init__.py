"""What the data gate lets through, on public tables."""
