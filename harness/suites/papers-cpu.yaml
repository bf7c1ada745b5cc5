description: Cascade's ablations and rivals, and Orca's main experiment, as far as a CPU can run them at the papers' settings.
crossing: first
controls: false
datasets: [tgl-wikipedia]
comparisons:
  - &tgn
    protocol: tgl
    lr: 0.0003
    epochs: 100
    models: ["tgn:time=learned"]
    strategies: [fixed, "fixed:size=6000"]
  # Its batches hold a few events each, and only its time for an epoch is published.
  - {<<: *tgn, strategies: [independent], epochs: 1}
  # The ablations and ETC, on the cheapest model that has a memory for the filter to watch.
  - &jodie
    <<: *tgn
    models: ["jodie:time=learned"]
    strategies: [fixed, cascade, "cascade:filter=false", "cascade:threshold=0.85", "cascade:threshold=0.95", etc]
  # Fixed batches, under which the filter only counts the stable updates.
  - {<<: *jodie, strategies: ["cascade:scheduler=false"], epochs: 21}
  # The rate and the stopping rule are our choice, as in orca-paper.
  - models: ["tgn:layers=2,dropout=0.4"]
    strategies: ["fixed:size=200", "fixed:size=200+orca:causal=false"]
    scale: false
    lr: 0.0001
    epochs: 100
    patience: 5
