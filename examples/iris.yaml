# Three species from four measurements, with every default.
data: {dataset: iris}
model: {type: softmax}
