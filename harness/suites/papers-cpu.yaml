description: The part of Cascade's and Orca's experiments that a CPU can run, at their settings, on Wikipedia's events.
crossing: first
controls: false
datasets: [wikipedia-edges]
comparisons:
  # The one cell for which the Cascade paper gives every figure.
  - &tgn
    protocol: tgl
    lr: 0.0003
    epochs: 100
    models: ["tgn:time=learned"]
    strategies: [fixed, cascade, "fixed:size=6000"]
    controls: [matched]
  # Its batches hold a few events each, and only its time for an epoch is published.
  - {<<: *tgn, strategies: [independent], epochs: 1, controls: false}
  # The ablations and ETC, on the cheapest model that has a memory for the filter to watch.
  - <<: *tgn
    models: ["jodie:time=learned"]
    strategies: [fixed, cascade, "cascade:filter=false", "cascade:threshold=0.85", "cascade:threshold=0.95", etc]
    controls: false
  # The rate and the stopping rule are our choice, as in orca-paper.
  - models: ["tgn:layers=2,dropout=0.4"]
    strategies: ["fixed:size=200", "fixed:size=200+orca:causal=false"]
    scale: false
    lr: 0.0001
    epochs: 100
    patience: 5
