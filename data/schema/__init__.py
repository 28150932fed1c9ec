"""What each column means: its type, its role, and the classes of the label."""
