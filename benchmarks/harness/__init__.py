"""How a process is measured, and a figure judged."""
