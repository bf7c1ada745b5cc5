description: What each of sprint's parts gives, and what SOAP would add.
datasets: [collegemsg]
models: [tgn]
strategies:
  - fixed
  - sprint
  - sprint:stride=1
  - sprint:pace=1000
  - sprint:memory_rate=1
  - sprint:momentum=0.9
  - sprint:decay=null
  - sprint:rotate=true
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
