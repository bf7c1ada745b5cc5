description: Tally under fixed batches of four sizes, each with a tuned learning rate and the same training time.
datasets: [collegemsg]
models: [tally]
strategies: [fixed]
controls: false
frontier: true
size_grid: [200, 900, 3600, 14400]
tune: true
lr_grid: [0.003, 0.01, 0.03]
tune_trials: 4
tune_seeds: 1
equal_time: true
epochs: 8
evals_per_epoch: 2
eval_batch: 5000
seeds: 3
