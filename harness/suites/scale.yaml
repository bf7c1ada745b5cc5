description: One epoch of JODIE on a synthetic stream of 60 million events, for its time and its peak of memory.
datasets: ["synthetic:events=60000000,nodes=1000000"]
models: [jodie]
strategies: [fixed]
controls: false
seeds: 1
epochs: 1
eval_batch: 5000
