"""Sharing an ingestion among workers, by file and by the spans of a large file."""
