# Two concentric rings, which no line separates, through the random features of a Gaussian kernel.
data: {path: data/rings.csv, label: ring}
features: {kernel: {size: 300}}
model: {type: svm}
