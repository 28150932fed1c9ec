"""The rules of the data gate, the metrics, and the comparison of two models. None needs TFX or Beam."""
