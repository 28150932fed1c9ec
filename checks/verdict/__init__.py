"""The rules by which a model is pushed or rejected. `decision.py` applies them."""
