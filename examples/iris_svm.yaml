# A separating line for setosa, by stochastic gradient descent on two unscaled columns.
data:
  dataset: iris
  positive: setosa
  split: {test: 0.1}
features: {use: [sepal_length, petal_width], scale: none}
model: {type: svm, loss: hinge, l2: 0.02}
train: {solver: sgd, learning_rate: 0.01, batch_size: 50, steps: 2000, init: normal, log_every: 250}
