description: TGN, tally and their sum, each at the better of two learning rates.
crossing: first
train_negatives: auto
datasets: [collegemsg, wikipedia-edges, askubuntu-a2q, bitcoin-otc]
models: [tgn, tally, "tgn:tally=true"]
strategies: ["fixed:size=450+soap+ema"]
controls: false
threads: 1
tune: true
lr_grid: [0.0003, 0.001]
epochs: 5
eval_batch: 450
seeds: 3
