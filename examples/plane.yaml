# y = 0.3 a + 7 b + 2. `tfx-linear coefficients` gives those three numbers back.
data: {path: data/plane.csv, label: y}
model: {type: linear, l2: 0}
