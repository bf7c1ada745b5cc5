description: Sprint on two streams that had no part in its design.
seeds: 5
pilots: 2
tune: true
tune_trials: 6
equal_time: true
controls: false
strategies: ["fixed:size=[200,450,900]", sprint]
comparisons:
  - &tgn {datasets: [enron], models: [tgn], lr: 0.001, lr_grid: [0.0003, 0.001, 0.003], epochs: 3, evals_per_epoch: 2}
  - &jodie {<<: *tgn, models: [jodie], lr: 0.01, lr_grid: [0.001, 0.003, 0.01]}
  - <<: [&mathoverflow {datasets: [mathoverflow], epochs: 1, evals_per_epoch: 3, pilots: 0}, *jodie]
  - {<<: [*mathoverflow, *tgn], seeds: 3}
