description: The Cascade paper's four other models on Wikipedia's events, at its settings.
crossing: first
protocol: tgl
lr: 0.0003
epochs: 100
datasets: [wikipedia-edges]
controls: false
threads: 1
comparisons:
  - {models: ["jodie:time=learned", "apan:time=learned"], strategies: [fixed, cascade], controls: [matched]}
  - {models: ["jodie:time=learned"], strategies: ["cascade:scheduler=false"], epochs: 21}
  # A hundred epochs of these take hours on a CPU. One epoch shows their batches.
  - {models: ["tgat:time=learned", dysat], strategies: [cascade, "cascade:variant=released"], epochs: 1}
