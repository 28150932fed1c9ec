# Claims per policy year, on synthetic policies. `tfx-linear coefficients` gives each term's factor.
data: {path: data/policies.csv, label: claims, exposure: years}
features:
  buckets: {driver_age: [25, 35, 70]}
model: {type: poisson}
evaluate:
  slices: [area]
