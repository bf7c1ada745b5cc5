description: Orca with renewed rows, timed beside the exact model.
crossing: first
eval_batch: 900
comparisons:
  - &college
    datasets: [collegemsg]
    seeds: 3
    epochs: 3
    models: ["tgn:layers=2"]
    strategies: ["fixed:size=200", "fixed:size=200+orca:renew=2"]
  - {<<: *college, datasets: [wikipedia-edges], seeds: 2}
