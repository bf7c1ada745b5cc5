description: Zebra beside TGN of two layers and of one, all tuned, to one target.
datasets: [collegemsg]
strategies: ["fixed:size=200"]
# The target that exact two-layer TGN sets in the suite orca-depth.
target: 0.9268
controls: false
tune: true
lr_grid: [0.0003, 0.001, 0.003]
tune_trials: 7
seeds: 3
evals_per_epoch: 2
eval_batch: 900
comparisons:
  - {models: ["tgn:layers=2"], epochs: 4}
  - {models: [zebra], epochs: 4}
  - {models: [tgn], epochs: 12}
