description: Sprint against the best tuned fixed batch, and on Wikipedia what its parts give. Up to two hours on two cores.
seeds: 5
pilots: 2
tune: true
tune_trials: 7
equal_time: true
controls: false
# Evaluation is half of the wait, so it takes few marks.
evals_per_epoch: 2
strategies: [&fixed "fixed:size=[100,200,450,900]", sprint]
comparisons:
  - &tgn {datasets: [collegemsg], models: [tgn], lr: 0.001, lr_grid: [0.0003, 0.001, 0.003], epochs: 6, tune_epochs: 3}
  - &jodie {datasets: [collegemsg], models: [jodie], lr: 0.01, lr_grid: [0.001, 0.003, 0.01], epochs: 8, tune_epochs: 4}
  - <<: [&wikipedia {datasets: [wikipedia-edges], epochs: 4, tune_epochs: 2}, *tgn]
  - <<: [&askubuntu {datasets: [askubuntu-a2q], epochs: 2, tune_epochs: 1, evals_per_epoch: 3}, *tgn]
  - <<: [*askubuntu, *jodie]
  - <<: [*wikipedia, *jodie]
    strategies:
      - *fixed
      - sprint
      - fixed+ema+alternate
      - fixed+soap+alternate
      - fixed+soap+ema
      - sprint:memory_rate=1
      - fixed:size=[100,200,450,900]+soap
      - cascade+soap
