# A CSV with gaps and categories, with every default.
data: {dataset: penguins}
model: {type: softmax}
