description: Fixed batches, Cascade and sprint with four more models, all tuned.
datasets: [collegemsg]
strategies: [fixed, cascade, sprint]
controls: false
tune: true
lr_grid: [0.0003, 0.001, 0.003]
tune_trials: 7
equal_time: true
eval_batch: 900
comparisons:
  - {models: [apan], lr_grid: [0.001, 0.003, 0.01], pilots: 3, epochs: 100, patience: 5, seeds: 30}
  # These cost five to thirty times as much. They have a fixed number of epochs, and TPNet is scaled down.
  - {models: [tgat, dysat], evals_per_epoch: 2, pilots: 3, epochs: 8, seeds: 16}
  - models: ["tpnet:width=32,layers=1,neighbours=10,dimensions=32"]
    evals_per_epoch: 3
    pilots: 3
    epochs: 6
    seeds: 5
