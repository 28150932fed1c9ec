# An SVM with row weights, by Adam on the whole batch, that stops once its objective is low enough.
data:
  path: data/weighted_iris.csv
  label: species
  positive: setosa
  weight: weight
features: {use: [sepal_length, petal_width]}
model: {type: svm, loss: hinge, l2: 0.006666666666666667}  # 1/150
train: {solver: adam, learning_rate: 0.001, batch_size: all, steps: 10000, stop_below: 0.035, log_every: 500}
