description: Why our figures differ from the Cascade paper's. TGN on Wikipedia's events, at the paper's settings.
crossing: first
protocol: tgl
lr: 0.0003
epochs: 100
seeds: 3
datasets: [wikipedia-edges]
models: ["tgn:time=learned"]
controls: false
threads: 1
comparisons:
  # The printed rule and the released one, each beside a fixed batch of its size and its learning rate.
  - {strategies: [fixed, cascade, "cascade:variant=released"], controls: [matched]}
  - {strategies: ["cascade:variant=released,lr_scale=none"]}
  # Fixed batches, under which the filter only counts the stable updates.
  - {strategies: ["cascade:scheduler=false"], epochs: 21}
