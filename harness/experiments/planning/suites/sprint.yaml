description: What each of sprint's parts gives, and what its optimiser gives to other strategies.
datasets: [collegemsg]
models: [tgn]
strategies:
  - fixed
  - sprint
  - fixed+ema+alternate
  - fixed+soap+alternate
  - fixed+soap+ema
  - sprint:memory_rate=1
  - fixed+soap
  - cascade+soap
controls: false
seeds: 10
# As in the suite cpu.
tune: true
lr_grid: [0.0003, 0.001, 0.003]
tune_trials: 7
equal_time: true
pilots: 3
epochs: 100
patience: 5
