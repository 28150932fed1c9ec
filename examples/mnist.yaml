# Softmax on all 60,000 training images, tested on MNIST's own 10,000.
data: {dataset: mnist}
model: {type: softmax}
