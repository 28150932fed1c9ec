"""From files to typed, split rows in Arrow."""
