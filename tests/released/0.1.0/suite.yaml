description: Every built-in model and strategy, and three plugins.
datasets: [events.csv]
epochs: 2
evals_per_epoch: 2
lr: 0.003
threads: 1
device: cpu
controls: false
comparisons:
  - models: [small]
    strategies: ["fixed:size=40", rule, "fixed:size=40+blank", "fixed:size=40+orca:budget=6", "prism:size=40"]
    profile: true
    profile_steps: 1
  - models: ["tgn:width=4,time_width=4,neighbours=3"]
    strategies: ["fixed:size=40,refresh=15,lr_scale=sqrt", "cascade:size=20", "etc:size=30", "chunks:size=48"]
  - models: ["jodie:width=4,time_width=4"]
    strategies: ["fixed:size=40", independent]
    protocol: tgl
  - models: ["apan:width=4,time_width=4,mails=3", "tgat:width=4,time_width=4,neighbours=3", "dysat:width=4,neighbours=3", edgebank]
    strategies: ["fixed:size=40"]
