"""`model.interval`: prediction intervals, calibrated on held-out training rows."""
