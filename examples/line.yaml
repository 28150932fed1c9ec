# A line through 17 points, one row at a time. `--set train.solver=auto` gives the least-squares line.
data: {path: data/line/train.csv, test_path: data/line/test.csv, label: y}
features: {scale: none}
model: {type: linear, l2: 0}
train:
  solver: sgd
  learning_rate: 0.0017647058823529412  # 0.03 / 17
  batch_size: 1
  shuffle: false
  epochs: 1000
  init: zeros
  log_every: 1700
