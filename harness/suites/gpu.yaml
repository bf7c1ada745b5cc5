description: A short comparison of fixed batches, Cascade, sprint, PRISM and Orca on both engines, for `make gpu-check`.
controls: false
datasets: [wikipedia]
seeds: 1
lr: 0.001
comparisons:
  - {models: [tgn], strategies: [fixed, cascade, sprint, prism], epochs: 10}
  - {models: ["tgn:layers=2"], strategies: [fixed, orca, "orca:budget=1000"], epochs: 3}
  - {models: [tgn], strategies: [fixed, cascade], epochs: 3, engine: reference}
