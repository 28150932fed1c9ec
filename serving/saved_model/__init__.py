"""Writing a model as a SavedModel that reads cells as files hold them, and asking it."""
