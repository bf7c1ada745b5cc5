description: GraphMixer, TPNet and DyGFormer at their published settings for UCI, cut short to fit a CPU. Up to two hours on one core.
crossing: first
protocol: dyglib
datasets: [collegemsg]
strategies: ["fixed:size=200"]
threads: 1
lr: 0.0001
comparisons:
  - {models: ["dygformer"], epochs: 4}
  - {models: ["tpnet:dimensions=110,decay=1e-7"], epochs: 4}
  - {models: ["graphmixer:dropout=0.4"], epochs: 12}
