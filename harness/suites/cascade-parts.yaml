description: Cascade without its filter or its sensor, and its two variants.
datasets: [collegemsg]
models: [tgn]
strategies:
  - fixed
  - cascade
  - cascade:filter=false
  - cascade:sensor=false
  - cascade:variant=released
  - cascade:endurance=per-node
controls: false
# Their times are close, so this has twice the seeds of the suite cpu. The rest is as there.
seeds: 20
tune: true
lr_grid: [0.0003, 0.001, 0.003]
tune_trials: 7
equal_time: true
pilots: 3
epochs: 100
patience: 5
