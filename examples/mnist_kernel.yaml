# MNIST through 4,000 random features of a Gaussian kernel. It needs about 4 GB.
# The blur halves the squared distances, so `gamma` is twice that of `auto`.
data: {dataset: mnist}
features: {kernel: {size: 4000, blur: 1.5, gamma: 0.04}}
model: {type: softmax}
