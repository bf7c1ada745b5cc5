description: A plugin for each documented hook, and two models of a user's own.
datasets: [sales.csv]
epochs: 2
evals_per_epoch: 2
lr: 0.003
threads: 1
device: cpu
controls: false
comparisons:
  - models: ["tgn:layers=2,width=4,time_width=4,neighbours=2"]
    strategies: ["busiest:limit=6+cosine+half", "watchful+rmsprop+averaged", "fixed:size=40+blank", "fixed:size=40+once"]
  - models: [familiar, "memory-only:width=2"]
    strategies: ["fixed:size=40"]
