"""The SavedModel: writing it, describing it, and scoring rows with it."""
