description: Tally against historical negatives when it has trained on random ones alone, as most papers do.
crossing: first
datasets: [collegemsg, wikipedia-edges, enron, askubuntu-a2q]
models: [tally]
strategies: ["fixed:size=200+soap+ema"]
controls: false
threads: 1
epochs: 3
seeds: 3
protocol: historical
train_negatives: training
