# What Orca brings to the report. docs/plugins.md describes the keys.
styles:
  orca: {colour: "#0072b2", line: dashdot, marker: D}

figures:
  hit_ratio:
    metric: hit_ratio
    label: hit ratio
    caption: The share of needed embeddings that the cache held, against its budget
    percent: true
    options: [budget, memory]
    x_metric: rows
    x_label: budget (rows per layer)

# What the papers state, and the conditions under which a measurement can confirm or contradict it.
paper:
  name: Orca
  source: >-
    Li, Shen, Chen and Yuan, SIGMOD 2023, doi:10.1145/3588737, and TODS 2025, doi:10.1145/3705894. An RTX 2080, two-layer
    TGN, batch 200, 10 neighbours, frozen time encoding, dropout 0.4, not causal. Hit ratios are read off a chart.
  definitions:
    - &orca-setup
      gpu: RTX 2080
      until_early_stop: true
      settings: {random_edge_features: null}
      model: {layers: 2, neighbours: 10, time: frozen, dropout: 0.4, width: 100, time_width: 100, lower: []}
    # Which rows are read does not depend on the weights.
    - &orca-cache-setup
      model: {layers: 2, neighbours: 10}
    - &exact
      name: exact
      parts: {fixed: {refresh: null, lag: null}}
    - &orca-p
      name: orca-p
      parts: {fixed: {refresh: null, lag: null}, orca: {budget: null, memory: null, renew: null}}
      expected: &orca-published {fixed: {size: 200}, orca: {causal: false}}
    - &mrd {name: mrd, parts: {fixed: {}, orca: {policy: mrd, budget: 1000}}}
    - &lru {name: lru, parts: {fixed: {}, orca: {policy: lru, budget: 1000}}}
    - &mrd-1k {name: mrd-1k, parts: {fixed: {}, orca: {policy: mrd, budget: 1000}}, expected: *orca-published}
    - &mrd-5k {name: mrd-5k, parts: {fixed: {}, orca: {policy: mrd, budget: 5000}}, expected: *orca-published}
    - &mrd-10k {name: mrd-10k, parts: {fixed: {}, orca: {policy: mrd, budget: 10000}}, expected: *orca-published}
    - &lru-1k {name: lru-1k, parts: {fixed: {}, orca: {policy: lru, budget: 1000}}, expected: *orca-published}
    - &lru-5k {name: lru-5k, parts: {fixed: {}, orca: {policy: lru, budget: 5000}}, expected: *orca-published}
    - &lru-10k {name: lru-10k, parts: {fixed: {}, orca: {policy: lru, budget: 10000}}, expected: *orca-published}
  claims:
    # From the abstracts, which name no depth. The saving grows with depth, so the deepest model has the best chance.
    - &orca
      id: orca-hundredfold
      text: two orders of magnitude faster
      published: [100]
      bound: at least
      quantity: large-speedup
      measure: epoch_speedup
      strategies: [*orca-p]
      against: *exact
      setup: *orca-setup
      datasets: [askubuntu]
      models: [tgn]
      deepest: true
      ignores: [layers, early stop]
      obstacle: its baseline is another program
      settled_by: the authors' own baseline program, on an RTX 2080
    # The mean of 84 / 6.5, 443 / 30 and 1810 / 40 seconds.
    - &orca-table
      <<: *orca
      id: orca-speedup
      text: mean epoch speedup, two layers
      published: [24.31]
      bound: about
      datasets: [wikipedia, reddit, askubuntu]
      deepest: false
      ignores: [early stop]
    # The mean of 14.7, 19.3 and 50.6.
    - {<<: *orca-table, id: orca-early-stop, text: mean speedup to early stop, published: [28.2], measure: early_stop_speedup, ignores: []}
    # The mean of 98.62 − 98.58, 98.68 − 98.66 and 94.58 − 94.51 per cent.
    - &orca-accuracy
      <<: *orca-table
      id: orca-accuracy
      text: mean test AP less the exact model's
      published: [0.00043]
      bound: at least
      quantity: ap
      measure: test_ap_gap
      ignores: []
      obstacle: null
      settled_by: cascade-bench run orca-paper
    # 98.62 − 98.58 per cent.
    - <<: *orca-accuracy
      id: orca-wiki-accuracy
      text: Wikipedia, test AP less the exact model's
      published: [0.0004]
      datasets: [wikipedia]
    # The papers prove convergence and give no number. We read it as no less accuracy than the exact model, epoch for epoch.
    - {<<: *orca-accuracy, id: orca-convergence, text: "convergence: AP gap, epoch for epoch", published: [0], measure: curve_gap}
    - &hits
      id: orca-mrd-hits
      text: MRD's hits, 1k / 5k / 10k rows
      published: [0.85, 0.97, 0.99]
      quantity: hits
      measure: metric
      metric: hit_ratio
      strategies: [*mrd-1k, *mrd-5k, *mrd-10k]
      setup: *orca-cache-setup
      datasets: [askubuntu]
      models: [tgn]
      settled_by: cascade-bench run orca-hits --dataset askubuntu
    - {<<: *hits, id: orca-lru-hits, text: "LRU's hits, 1k / 5k / 10k rows", published: [0.49, 0.74, 0.80], strategies: [*lru-1k, *lru-5k, *lru-10k]}
    # MRD is said to maximise hits on any stream, so any real one can contradict it.
    - id: orca-mrd-optimal
      text: MRD's hits less LRU's, 1k rows
      published: [0]
      bound: at least
      quantity: order
      measure: metric_gap
      metric: hit_ratio
      strategies: [*mrd]
      against: *lru
      settled_by: cascade-bench run orca-hits
