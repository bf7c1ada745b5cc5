description: Fixed batches of several sizes, Cascade and sprint, all tuned, to a converged target.
device: cpu
strategies: [fixed, cascade, sprint]
controls: [matched, best]
frontier: true
size_grid: [200, 450, 900, 3600]
tune: true
tune_trials: 7
equal_time: true
# The pilots train until they stop improving, and so set the target.
pilots: 3
epochs: 100
comparisons:
  - &tgn {datasets: [collegemsg], models: [tgn], lr_grid: [0.0003, 0.001, 0.003], patience: 5, seeds: 10}
  - &jodie {datasets: [collegemsg], models: [jodie], lr_grid: [0.001, 0.003, 0.01], patience: 10, seeds: 10}
  # To save time, the larger streams run no fixed batches but the baseline and the two controls.
  - <<: [&large {frontier: false, size_grid: [200, 450, 900], seeds: 6}, *jodie]
    datasets: [wikipedia-edges]
  - {<<: [*large, *tgn], datasets: [wikipedia-edges], seeds: 3}
  # An epoch of AskUbuntu has nearly twice the steps of Wikipedia's, so it gets fewer of them, and one control.
  - <<: [&largest {datasets: [askubuntu-a2q], controls: [best]}, *large, *jodie]
    patience: 5
    seeds: 5
  - {<<: [*largest, *large, *tgn], patience: 3, seeds: 3}
