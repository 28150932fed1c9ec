# The digits 0, 1 and 2, by Adam from a random start.
data: {dataset: mnist, classes: [0, 1, 2]}
model: {type: softmax, l2: 0}
train: {solver: adam, init: truncated_normal, learning_rate: 0.001, batch_size: 100, epochs: 10, log_every: 200}
