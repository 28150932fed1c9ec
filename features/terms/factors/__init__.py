"""The kinds of factor that a slot is made of."""
