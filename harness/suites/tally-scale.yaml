description: One epoch of tally on 1 and 10 million synthetic events, without and with a hub, for its time and memory.
datasets:
  - "synthetic:events=1000000,nodes=100000,skew=[0.8,1.5]"
  - "synthetic:events=10000000,nodes=1000000,skew=[0.8,1.5]"
models: [tally]
strategies: [fixed]
controls: false
epochs: 1
eval_batch: 5000
