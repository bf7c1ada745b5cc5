description: Every kind of node memory, and the strategies that change what is evaluated.
datasets: [orders.yaml]
epochs: 8
evals_per_epoch: 2
eval_batch: 20
lr: 0.01
threads: 1
device: cpu
controls: false
comparisons:
  - models: ["tgn:width=8,time_width=4,neighbours=3"]
    strategies: ["fixed:size=20", "fixed:size=20+ema", "fixed:size=20+mspipe:lag=1,mitigate=true", "prism:size=20,passes=2"]
  - models: ["jodie:width=8,time_width=4", "apan:width=8,time_width=4,neighbours=3,mails=3", "jodie:width=8,time_width=4,tally=true"]
    strategies: ["fixed:size=20"]
  - models: ["tgn:width=8,time_width=4,neighbours=3"]
    strategies: ["fixed:size=20"]
    protocol: tgl
