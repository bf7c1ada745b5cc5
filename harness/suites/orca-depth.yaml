description: Orca against the exact model at two and three layers, tuned, at the batch size of its paper.
datasets: [collegemsg]
strategies: ["fixed:size=200", "fixed:size=200+orca"]
controls: false
tune: true
lr_grid: [0.0003, 0.001, 0.003]
tune_trials: 7
equal_time: true
# Evaluation has no cache, and would take longer than training.
evals_per_epoch: 2
eval_batch: 900
comparisons:
  - &two
    models: ["tgn:layers=2"]
    strategies: ["fixed:size=200", "fixed:size=200+orca:renew=2"]
    pilots: 3
    epochs: 100
    patience: 2
    seeds: 20
  # It misses the target, which makes its runs long and its answer plain.
  - {<<: *two, strategies: ["fixed:size=200+orca"], seeds: 5}
  # To save time, three layers stop before they have converged.
  - {models: ["tgn:layers=3"], epochs: 2, seeds: 8}
