description: Zebra beside exact two-layer TGN, Orca and one-layer TGN, to one target. A quarter of an hour on two cores.
datasets: [collegemsg]
# What exact two-layer TGN reaches in the suite orca-causal.
target: 0.924
seeds: 3
epochs: 4
evals_per_epoch: 2
strategies: ["fixed:size=200"]
comparisons:
  - {models: ["tgn:layers=2"], strategies: ["fixed:size=200", "fixed:size=200+orca"]}
  - {models: [zebra, tgn]}
