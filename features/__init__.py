"""What is learned about the columns, and the graph that turns them into terms."""
