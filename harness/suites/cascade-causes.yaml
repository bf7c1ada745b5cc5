description: Why our figures differ from the Cascade paper's. TGN on Wikipedia's events, at the paper's settings but for 21 epochs.
crossing: first
protocol: tgl
lr: 0.0003
epochs: 21
seeds: 3
datasets: [tgl-wikipedia]
models: ["tgn:time=learned"]
controls: false
threads: 1
comparisons:
  - {strategies: [fixed, cascade, "cascade:variant=released,lr_scale=none"]}
  # Its control is a fixed batch of the same size, with the same scaled learning rate.
  - {strategies: ["cascade:variant=released"], controls: [matched]}
  # Fixed batches, under which the filter only counts the stable updates.
  - {strategies: ["cascade:scheduler=false"]}
