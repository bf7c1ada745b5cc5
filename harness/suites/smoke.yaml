description: One epoch of small models under each strategy, to see that an installation works. Its numbers mean little.
datasets: [collegemsg-minutes]
epochs: 1
evals_per_epoch: 4
lr: 0.003
eval_batch: 900
comparisons:
  - models: ["tgn:width=32,time_width=32"]
    strategies: [fixed, cascade]
  - models: ["tgn:layers=2,width=32,time_width=32"]
    strategies: [fixed, orca]
