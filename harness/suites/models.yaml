description: Validation accuracy against training time for every model on one stream, with Adam at one untuned rate.
datasets: [collegemsg]
strategies: ["fixed:size=200"]
controls: false
comparisons:
  - {models: [tally, tgn, jodie, apan, zebra], epochs: 20, seeds: 3, evals_per_epoch: 4}
  - {models: [tgat, dysat], epochs: 8, evals_per_epoch: 2}
  # An epoch of these takes up to minutes.
  - {models: [graphmixer, tpnet, dygformer], epochs: 1, evals_per_epoch: 4}
