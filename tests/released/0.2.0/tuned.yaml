description: A tuned comparison, with a list of values, pilots and controls.
datasets: [sales.csv]
models: ["jodie:width=4,time_width=2"]
strategies: ["fixed:size=40", "busiest:limit=[5,10]"]
tune: true
lr_grid: [0.01, 0.03]
size_grid: [40, 80]
tune_trials: 3
tune_epochs: 2
controls: [matched, best]
pilots: 1
seeds: 2
epochs: 4
evals_per_epoch: 2
equal_time: true
threads: 1
device: cpu
