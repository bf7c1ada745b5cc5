# What the papers state, and the conditions under which a measurement of ours can confirm or contradict it.
# No figure of ours belongs here. papers.py describes the keys.

sources:
  Cascade: >-
    Dai, Tang and Zhang, ASPLOS 2025, doi:10.1145/3676641.3716250. An A100, the tgl protocol, base batch 900, learned
    time encoding, Adam at 0.0003, 100 epochs (50 on the two largest streams). Most figures are read off charts.
  Orca: >-
    Li, Shen, Chen and Yuan, SIGMOD 2023, doi:10.1145/3588737, and TODS 2025, doi:10.1145/3705894. An RTX 2080, two-layer
    TGN, batch 200, 10 neighbours, frozen time encoding, dropout 0.4, not causal. Hit ratios are read off a chart.
  Kernel study: >-
    Anik, Indiana University, 2023. A CPU, TorchKGE's models, FB13 and FB15K. Shares are read off a chart, and savings
    are its estimates.

# One tolerance for each kind of quantity, so that none can be fitted to a claim.
quantities:
  speedup: {form: "{:.2f}×", tolerance: 0.2, relative: true, shown: 20%}
  large-speedup: {form: "{:.3g}×", tolerance: 0.2, relative: true, shown: 20%}
  size: {form: "{:,.0f}", tolerance: 0.2, relative: true, shown: 20%}
  share: {form: "{:.1%}", tolerance: 0.05, shown: 5 points}
  hits: {form: "{:.2f}", tolerance: 0.05, shown: "0.05"}
  ap: {form: "{:+.4f}", tolerance: 0.005, shown: "0.005"}
  order: {form: "{:+.2f}", tolerance: 0, shown: "0"}
  found: {form: "{:.0%}", tolerance: 0, shown: "0"}

# What a measure reads if the method changes nothing. A claim's direction is the side of this on which its figure lies.
# Measures that are not listed have no direction.
no_effect:
  epoch_speedup: {value: 1}
  early_stop_speedup: {value: 1}
  time_saved: {value: 0}
  saving: {value: 0}
  mean_batch: {value: 900}
  relative_loss: {value: 1, worse: above}
  test_ap_gap: {value: 0, worse: below}
  curve_gap: {value: 0, worse: below}

# Streams that share events with a paper's. They are shown before others, and reproduce nothing.
related:
  wikipedia-edges: wikipedia
  dgb-wikipedia: wikipedia
  dgb-reddit: reddit
  dgb-mooc: mooc
  askubuntu-a2q: askubuntu
# Those of them that have all the paper's events, and differ in their features alone.
same_events: [wikipedia-edges]

setups:
  cascade:
    gpu: A100
    settings: {protocol: tgl, lr: 0.0003, epochs: 100, patience: null, equal_time: false, eval_batch: null, random_edge_features: null}
    by_dataset:
      mooc: {random_edge_features: 128}
      wiki-talk: {random_edge_features: 32, epochs: 50}
      stackoverflow: {random_edge_features: 32, epochs: 50}
    model: {width: 100, time_width: 100, heads: 2, neighbours: 10, time: learned, lower: []}
    by_model:
      apan: {dropout: 0.1, mails: 10}
      dysat: {dropout: 0.1, layers: 2, windows: 3}
      tgat: {dropout: 0.1, layers: 2, sampling: uniform}
      tgn: {dropout: 0.2, layers: 1}
  orca:
    gpu: RTX 2080
    until_early_stop: true
    settings: {random_edge_features: null}
    model: {layers: 2, neighbours: 10, time: frozen, dropout: 0.4, width: 100, time_width: 100, lower: []}
  # Which rows are read does not depend on the weights.
  orca-cache:
    model: {layers: 2, neighbours: 10}
  any: {}

strategies:
  fixed-900:
    parts: {fixed: {size: 900, refresh: null}}
    expected: {fixed: {lr_scale: none}}
  fixed-6000:
    parts: {fixed: {size: 6000, refresh: null}}
    expected: {fixed: {lr_scale: none}}
  matched:
    parts: {fixed: {refresh: null}}
    matched_to: cascade
  cascade:
    parts:
      cascade: &cascade
        {variant: paper, scheduler: true, filter: true, sensor: true, threshold: 0.9, endurance: shared, max_r: null, refresh: null}
    expected: &cascade-defaults
      cascade: {size: 900, floor: null, ceiling: null, lr_scale: none, log: natural, plateau: lowest, restart: true}
  released:
    parts: {cascade: {variant: released, scheduler: true, filter: true, sensor: true, endurance: shared, refresh: null}}
    expected: {cascade: {size: 900, floor: null, ceiling: 8000, lr_scale: linear}}
  no-filter: {parts: {cascade: {<<: *cascade, filter: false}}, expected: *cascade-defaults}
  threshold-85: {parts: {cascade: {<<: *cascade, threshold: 0.85}}, expected: *cascade-defaults}
  threshold-95: {parts: {cascade: {<<: *cascade, threshold: 0.95}}, expected: *cascade-defaults}
  etc:
    parts: {etc: {refresh: null}}
    expected: {etc: {size: 900, lr_scale: none}}
  independent:
    parts: {independent: {refresh: null}}
  exact:
    parts: {fixed: {refresh: null}}
  orca-p:
    parts: {fixed: {refresh: null}, orca: {budget: null, memory: null, renew: null}}
    expected: &orca-published {fixed: {size: 200}, orca: {causal: false}}
  mrd: {parts: {fixed: {}, orca: {policy: mrd, budget: 1000}}}
  lru: {parts: {fixed: {}, orca: {policy: lru, budget: 1000}}}
  mrd-1k: {parts: {fixed: {}, orca: {policy: mrd, budget: 1000}}, expected: *orca-published}
  mrd-5k: {parts: {fixed: {}, orca: {policy: mrd, budget: 5000}}, expected: *orca-published}
  mrd-10k: {parts: {fixed: {}, orca: {policy: mrd, budget: 10000}}, expected: *orca-published}
  lru-1k: {parts: {fixed: {}, orca: {policy: lru, budget: 1000}}, expected: *orca-published}
  lru-5k: {parts: {fixed: {}, orca: {policy: lru, budget: 5000}}, expected: *orca-published}
  lru-10k: {parts: {fixed: {}, orca: {policy: lru, budget: 10000}}, expected: *orca-published}

grid:
  datasets: &five-datasets [wikipedia, reddit, mooc, wiki-talk, stackoverflow]
  models: &five-models [apan, dysat, jodie, tgat, tgn]
  epoch_speedup:
    wikipedia: [1.76, 3.47, 2.97, 1.45, 2.92]
    reddit: [1.31, 2.06, 2.09, 1.25, 2.49]
    mooc: [1.44, 1.86, 2.11, 1.19, 2.09]
    wiki-talk: [1.57, 3.24, 2.49, 2.06, 2.46]
    stackoverflow: [2.48, 5.07, 2.44, 2.56, 2.44]
  relative_loss:
    wikipedia: [0.989, 0.976, 0.853, 0.984, 0.922]
  matched_loss:
    wikipedia: [1.18, 1.01, 1.20, 1.71, 1.27]
  mean_batch:
    wikipedia: [2560, 5190, 5190, 2990, 5200]

run_claims:
  - &whole-grid
    id: cascade-speedup
    source: Cascade
    text: mean epoch speedup
    published: [2.3]
    quantity: speedup
    measure: epoch_speedup
    strategies: [cascade]
    against: fixed-900
    setup: cascade
    datasets: *five-datasets
    models: *five-models
  - {<<: *whole-grid, id: cascade-loss, text: mean relative loss, published: [0.994], quantity: share, measure: relative_loss}
  - <<: *whole-grid
    id: cascade-worse
    text: cells with a higher loss (11 of 25)
    published: [0.44]
    quantity: share
    measure: loss_is_higher
  - &tgn-wiki
    <<: *whole-grid
    id: cascade-tgn-speedup
    text: TGN on WIKI, epoch speedup
    published: [2.92]
    datasets: [wikipedia]
    models: [tgn]
  - &tgn-wiki-loss
    <<: *tgn-wiki
    id: cascade-tgn-loss
    text: TGN on WIKI, relative loss
    published: [0.922]
    quantity: share
    measure: relative_loss
  - <<: *tgn-wiki
    id: cascade-tgn-batch
    text: TGN on WIKI, mean batch
    published: [5200]
    quantity: size
    measure: mean_batch
    against: null
  - {<<: *tgn-wiki-loss, id: cascade-matched-loss, text: "fixed batch of that size, relative loss", published: [1.27], strategies: [matched]}
  - <<: *tgn-wiki
    id: cascade-6000-time
    text: fixed 6000, time saved
    published: [0.71]
    quantity: share
    measure: time_saved
    strategies: [fixed-6000]
  - {<<: *tgn-wiki-loss, id: cascade-6000-loss, text: "fixed 6000, relative loss", published: [1.35], strategies: [fixed-6000]}
  # The cells of the ablations and the rivals are our choice: the two smallest streams with their own features, and the
  # models that have a memory for the filter to watch.
  - &ablation
    <<: *whole-grid
    id: cascade-filter
    text: speedup without / with the filter
    published: [1.8, 2.2]
    strategies: [no-filter, cascade]
    datasets: [wikipedia, reddit]
    models: [apan, jodie, tgn]
  - &thresholds
    <<: *ablation
    id: cascade-threshold-speedup
    text: speedup at threshold 0.85 / 0.95
    published: [2.7, 2.0]
    strategies: [threshold-85, threshold-95]
  - <<: *thresholds
    id: cascade-threshold-loss
    text: relative loss at 0.85 / 0.95
    published: [1.08, 1.0]
    quantity: share
    measure: relative_loss
  - <<: *ablation
    id: cascade-stable
    text: stable updates in epoch 20
    published: [0.84]
    bound: at least
    quantity: share
    measure: stable_share
    strategies: [cascade]
    against: null
    models: [jodie, tgn]
    ignores: [epochs, patience, equal_time, eval_batch]
    least_epochs: 20
  - {<<: *ablation, id: cascade-etc, text: ETC's epoch speedup, published: [1.2], strategies: [etc]}
  - <<: *ablation
    id: cascade-neutronstream
    text: NeutronStream's epoch speedup
    published: [0.61]
    strategies: [independent]
    datasets: [wikipedia]
    models: [tgn]
    ignores: [epochs]
    obstacle: ours has no floor of 900
  - <<: *whole-grid
    id: cascade-lookups
    text: time in look-ups
    published: [0.16]
    quantity: share
    measure: schedule_share
    against: null
    obstacle: ours keeps no lists
  - <<: *whole-grid
    id: cascade-lists
    text: time building lists, GDELT and MAG
    published: [0.37]
    quantity: share
    measure: prepare_share
    against: null
    datasets: [gdelt, mag]
    models: [tgn]
    elsewhere: false
    obstacle: ours keeps no lists

  # From the abstracts, which name no depth. The saving grows with depth, so the deepest model has the best chance.
  - &orca
    id: orca-hundredfold
    source: Orca
    text: two orders of magnitude faster
    published: [100]
    bound: at least
    quantity: large-speedup
    measure: epoch_speedup
    strategies: [orca-p]
    against: exact
    setup: orca
    datasets: [askubuntu]
    models: [tgn]
    deepest: true
    ignores: [layers, early stop]
    obstacle: its baseline is another program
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
    source: Orca
    text: MRD's hits, 1k / 5k / 10k rows
    published: [0.85, 0.97, 0.99]
    quantity: hits
    measure: hit_ratio
    strategies: [mrd-1k, mrd-5k, mrd-10k]
    setup: orca-cache
    datasets: [askubuntu]
    models: [tgn]
  - {<<: *hits, id: orca-lru-hits, text: "LRU's hits, 1k / 5k / 10k rows", published: [0.49, 0.74, 0.80], strategies: [lru-1k, lru-5k, lru-10k]}
  # MRD is said to maximise hits on any stream, so any real one can contradict it.
  - id: orca-mrd-optimal
    source: Orca
    text: MRD's hits less LRU's, 1k rows
    published: [0]
    bound: at least
    quantity: order
    measure: hit_gap
    strategies: [mrd]
    against: lru
    setup: any

# The study's ranges span both its datasets, so either one can confirm or contradict them.
kernel_claims:
  - id: kernels-top-three
    source: Kernel study
    text: its top three functions among ours
    published: [1]
    quantity: found
    measure: in_common
    family: knowledge graph
    datasets: [fb13, fb15k]
    models: [transe, transh, transd, transr, toruse]
  - &kernel-share
    id: kernels-share-transe
    source: Kernel study
    text: top three's share, TransE, H and D
    published: [0.36]
    up_to: 0.47
    quantity: share
    measure: top_share
    family: knowledge graph
    datasets: [fb13, fb15k]
    models: [transe, transh, transd]
  - {<<: *kernel-share, id: kernels-share-transr, text: "top three's share, TransR", published: [0.45], up_to: 0.56, models: [transr]}
  - {<<: *kernel-share, id: kernels-share-toruse, text: "top three's share, TorusE", published: [0.43], up_to: 0.46, models: [toruse]}
  - <<: *kernel-share
    id: kernels-saving-graphs
    text: saving, knowledge graphs
    published: [0.5]
    up_to: 0.6
    measure: saving
    models: [transe]
  - id: kernels-saving-signals
    source: Kernel study
    text: saving, spatio-temporal models
    published: [0.5]
    quantity: share
    measure: saving
    family: signal
    obstacle: its models are unknown

# The study's three functions for each model, each with the names that torch.profiler can give it. TorusE's third, the
# torus distance, is a Python function. Our rankings cannot list one, so it is not asked for.
top_three:
  transe: &translation [[EmbeddingBackward0], [DivBackward0], [LinalgVectorNormBackward0]]
  transh: *translation
  transd: *translation
  transr:
    - [BmmBackward0, MmBackward0, "aten::bmm", "aten::mm", "aten::matmul"]
    - [gradient accumulation]
    - [EmbeddingBackward0, "aten::embedding"]
  toruse: [[EmbeddingBackward0], [MinimumBackward0]]
