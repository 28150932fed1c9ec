"""The custom Trainer."""
