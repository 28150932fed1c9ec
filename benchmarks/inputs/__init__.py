"""The tables and arrays that benchmarks start from."""
