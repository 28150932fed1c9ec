# MNIST through 4,000 random features of a Gaussian kernel. It needs about 4 GB.
data: {dataset: mnist}
features: {kernel: {size: 4000}}
model: {type: softmax}
