# A CSV with missing values and categories, with every default.
data: {dataset: penguins}
model: {type: softmax}
