"""The same jobs, done with other libraries."""
