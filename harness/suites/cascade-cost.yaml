description: The share of training time that Cascade's scheduler, filter and sensor take.
crossing: first
scale: false
controls: false
datasets: [collegemsg, wikipedia-edges, askubuntu-a2q, mathoverflow]
models: [tgn]
strategies: [cascade]
epochs: 2
eval_batch: 2000
