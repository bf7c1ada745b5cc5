description: The accuracy and the seconds of tally, with one setting for all streams and protocols.
crossing: first
train_negatives: auto
models: [tally]
strategies: ["fixed:size=200+soap+ema"]
controls: false
epochs: 3
eval_batch: 200
seeds: 5
comparisons:
  - {datasets: [collegemsg, wikipedia-edges, enron], protocol: dyglib}
  - {datasets: [collegemsg, wikipedia-edges, enron, askubuntu-a2q], models: [tally, recency], protocol: historical}
  - {datasets: [wikipedia-edges], protocol: tgb}
  # Random pairs, on which any score above chance would be a leak.
  - {datasets: ["synthetic:events=40000,nodes=500,skew=0,repeats=0"], seeds: 1}
