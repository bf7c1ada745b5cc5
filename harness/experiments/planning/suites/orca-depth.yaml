description: Orca against the exact model at two and three layers, with one layer and an empty cache as controls.
crossing: first
scale: false
datasets: [collegemsg]
comparisons:
  - {models: [tgn], strategies: ["fixed:size=200"], epochs: 4}
  - {models: ["tgn:layers=2"], strategies: ["fixed:size=200", "fixed:size=200+orca"], epochs: 4, seeds: 3}
  - {models: ["tgn:layers=2"], strategies: ["fixed:size=200", "fixed:size=200+orca:budget=0"], epochs: 4}
  - {models: ["tgn:layers=3"], strategies: ["fixed:size=200", "fixed:size=200+orca"], epochs: 1}
