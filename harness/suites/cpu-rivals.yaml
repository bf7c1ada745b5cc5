description: The other built-in strategies against fixed batches, with the settings of the suite cpu.
datasets: [collegemsg]
models: [tgn]
controls: false
tune: true
lr_grid: [0.0003, 0.001, 0.003]
tune_trials: 7
equal_time: true
pilots: 3
epochs: 100
patience: 5
comparisons:
  - {strategies: [fixed, etc, chunks, prism], seeds: 16}
  # Its batches hold about one event each, so that one epoch outlasts every pilot.
  - {strategies: [independent], epochs: 1, seeds: 3}
