"""File formats. Each gives a header and batches of cells, and knows nothing of what a column means."""
