"""The passes over the files, which end in examples on their sides of the split."""
