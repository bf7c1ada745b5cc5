description: Cascade and sprint against fixed batches with TGN, for `make gpu-check`; then short runs of Orca, and of the reference engine.
controls: false
datasets: [wikipedia]
seeds: 1
lr: 0.001
comparisons:
  - {models: [tgn], strategies: [fixed, cascade, sprint], controls: [matched], seeds: 3, epochs: 20}
  - {models: [tgn], strategies: [fixed, cascade], epochs: 3, engine: reference}
  - {models: ["tgn:layers=2"], strategies: [fixed, orca], epochs: 3}
