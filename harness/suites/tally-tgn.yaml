description: TGN, tally and their sum, each at the better of two learning rates.
crossing: first
train_negatives: auto
models: [tgn, tally, "tgn:tally=true"]
strategies: ["fixed:size=450+soap+ema"]
controls: false
threads: 1
tune: true
lr_grid: [0.0003, 0.001]
eval_batch: 450
seeds: 3
comparisons:
  - {datasets: [collegemsg, bitcoin-otc], epochs: 6}
  - {datasets: [wikipedia-edges], epochs: 4}
  - {datasets: [askubuntu-a2q], epochs: 2}
