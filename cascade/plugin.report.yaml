# What Cascade brings to the report. docs/plugins.md describes the keys.
styles:
  cascade: {colour: "#d55e00", line: dashed, marker: s}

figures:
  stable_share:
    metric: stable_share
    label: stable memory writes
    caption: The share of each epoch's memory writes that left their node stable
    percent: true
undrawn: [mean_batch, floor_share, stable_share_of_rewrites]  # batch_size and stable_share show these, or nearly

# What the paper states, and the conditions under which a measurement can confirm or contradict it.
paper:
  name: Cascade
  source: >-
    Dai, Tang and Zhang, ASPLOS 2025, doi:10.1145/3676641.3716250. An A100, the tgl protocol, base batch 900, learned
    time encoding, Adam at 0.0003, 100 epochs (50 on the two largest streams). Most figures are read off charts.
  definitions:
    - &cascade-setup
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
    - &fixed-900
      name: fixed-900
      parts: {fixed: {size: 900, refresh: null, lag: null}}
      expected: {fixed: {lr_scale: none}}
    - &fixed-6000
      name: fixed-6000
      parts: {fixed: {size: 6000, refresh: null, lag: null}}
      expected: {fixed: {lr_scale: none}}
    - &cascade
      name: cascade
      parts:
        cascade: &cascade-options
          {variant: paper, scheduler: true, filter: true, sensor: true, threshold: 0.9, endurance: shared, max_r: null, refresh: null, lag: null}
      expected: &cascade-defaults
        cascade: {size: 900, floor: null, ceiling: null, lr_scale: none, log: natural, plateau: lowest, restart: true}
    - &matched
      name: matched
      parts: {fixed: {refresh: null, lag: null}}
      matched_to: *cascade
    - &no-filter {name: no-filter, parts: {cascade: {<<: *cascade-options, filter: false}}, expected: *cascade-defaults}
    - &watched {name: fixed-900, parts: {cascade: {<<: *cascade-options, scheduler: false}}, expected: *cascade-defaults}
    - &threshold-85 {name: threshold-85, parts: {cascade: {<<: *cascade-options, threshold: 0.85}}, expected: *cascade-defaults}
    - &threshold-95 {name: threshold-95, parts: {cascade: {<<: *cascade-options, threshold: 0.95}}, expected: *cascade-defaults}
    - &etc
      name: etc
      parts: {etc: {refresh: null, lag: null}}
      expected: {etc: {size: 900, lr_scale: none}}
    - &independent
      name: independent
      parts: {independent: {refresh: null, lag: null}}
    - &batch {quantity: size, measure: mean_batch, against: null}
  claims:
    - &whole-grid
      id: cascade-speedup
      text: mean epoch speedup
      published: [2.3]
      quantity: speedup
      measure: epoch_speedup
      strategies: [*cascade]
      against: *fixed-900
      setup: *cascade-setup
      datasets: [wikipedia, reddit, mooc, wiki-talk, stackoverflow]
      models: [apan, dysat, jodie, tgat, tgn]
      settled_by: cascade-bench run cascade-paper, on an A100
    - &grid-loss
      <<: *whole-grid
      id: cascade-loss
      text: mean relative loss
      published: [0.994]
      quantity: share
      measure: relative_loss
      settled_by: cascade-bench run cascade-paper
    - <<: *grid-loss
      id: cascade-worse
      text: cells with a higher loss (11 of 25)
      published: [0.44]
      measure: loss_is_higher
    - &tgn-wiki
      <<: *whole-grid
      id: cascade-tgn-speedup
      text: TGN on WIKI, epoch speedup
      published: [2.92]
      datasets: [wikipedia]
      models: [tgn]
      settled_by: cascade-bench run papers-cpu, on an A100
    - &tgn-wiki-loss
      <<: *tgn-wiki
      id: cascade-tgn-loss
      text: TGN on WIKI, relative loss
      published: [0.922]
      quantity: share
      measure: relative_loss
      settled_by: cascade-bench run papers-cpu
    - {<<: [*batch, *tgn-wiki-loss], id: cascade-tgn-batch, text: "TGN on WIKI, mean batch", published: [5200]}
    - {<<: *tgn-wiki-loss, id: cascade-matched-loss, text: "TGN on WIKI, loss of a fixed batch of that size", published: [1.27], strategies: [*matched]}
    - &jodie-loss
      <<: *tgn-wiki-loss
      id: cascade-jodie-loss
      text: JODIE on WIKI, relative loss
      published: [0.853]
      models: [jodie]
      elsewhere: false
      settled_by: cascade-bench run cascade-models
    - {<<: [*batch, *jodie-loss], id: cascade-jodie-batch, text: "JODIE on WIKI, mean batch", published: [5190]}
    - {<<: *jodie-loss, id: cascade-jodie-matched-loss, text: "JODIE on WIKI, loss of a fixed batch of that size", published: [1.2], strategies: [*matched]}
    - &apan-loss
      <<: *tgn-wiki-loss
      id: cascade-apan-loss
      text: APAN on WIKI, relative loss
      published: [0.989]
      models: [apan]
      elsewhere: false
      settled_by: cascade-bench run cascade-models
    - {<<: [*batch, *apan-loss], id: cascade-apan-batch, text: "APAN on WIKI, mean batch", published: [2560]}
    - {<<: *apan-loss, id: cascade-apan-matched-loss, text: "APAN on WIKI, loss of a fixed batch of that size", published: [1.18], strategies: [*matched]}
    - &tgat-loss
      <<: *tgn-wiki-loss
      id: cascade-tgat-loss
      text: TGAT on WIKI, relative loss
      published: [0.984]
      models: [tgat]
      elsewhere: false
      settled_by: cascade-bench run cascade-models --model tgat:time=learned --strategy fixed --strategy cascade
    - {<<: [*batch, *tgat-loss], id: cascade-tgat-batch, text: "TGAT on WIKI, mean batch", published: [2990]}
    - {<<: *tgat-loss, id: cascade-tgat-matched-loss, text: "TGAT on WIKI, loss of a fixed batch of that size", published: [1.71], strategies: [*matched]}
    - &dysat-loss
      <<: *tgn-wiki-loss
      id: cascade-dysat-loss
      text: DySAT on WIKI, relative loss
      published: [0.976]
      models: [dysat]
      elsewhere: false
      settled_by: cascade-bench run cascade-models --model dysat --strategy fixed --strategy cascade
    - {<<: [*batch, *dysat-loss], id: cascade-dysat-batch, text: "DySAT on WIKI, mean batch", published: [5190]}
    - {<<: *dysat-loss, id: cascade-dysat-matched-loss, text: "DySAT on WIKI, loss of a fixed batch of that size", published: [1.01], strategies: [*matched]}
    - <<: *tgn-wiki
      id: cascade-6000-time
      text: fixed 6000, time saved
      published: [0.71]
      quantity: share
      measure: time_saved
      strategies: [*fixed-6000]
      settled_by: cascade-bench run papers-cpu, on an A100
    - {<<: *tgn-wiki-loss, id: cascade-6000-loss, text: "fixed 6000, relative loss", published: [1.35], strategies: [*fixed-6000], settled_by: cascade-bench run papers-cpu}
    # The cells of the ablations and the other methods are our choice: the two smallest streams with their own features, and the
    # models that have a memory for the filter to watch.
    - &ablation
      <<: *whole-grid
      id: cascade-filter
      text: speedup without / with the filter
      published: [1.8, 2.2]
      strategies: [*no-filter, *cascade]
      datasets: [wikipedia, reddit]
      models: [apan, jodie, tgn]
    - &thresholds
      <<: *ablation
      id: cascade-threshold-speedup
      text: speedup at threshold 0.85 / 0.95
      published: [2.7, 2.0]
      strategies: [*threshold-85, *threshold-95]
    - <<: *thresholds
      id: cascade-threshold-loss
      text: relative loss at 0.85 / 0.95
      published: [1.08, 1.0]
      quantity: share
      measure: relative_loss
      settled_by: cascade-bench run cascade-paper
    # The paper's bars fit fixed batches, and leave out a node's first write. It counts epochs from 0.
    - &stable
      <<: *ablation
      id: cascade-stable
      text: stable updates in epoch 20
      published: [0.84]
      bound: at least
      quantity: share
      measure: metric
      metric: stable_share_of_rewrites
      strategies: [*watched]
      against: null
      models: [jodie, tgn]
      ignores: [epochs, patience, equal_time, eval_batch]
      least_epochs: 21
      settled_by: cascade-bench run cascade-paper
    - &stable-tgn
      <<: *stable
      id: cascade-tgn-stable
      text: TGN on WIKI, stable updates in epoch 20
      published: [0.75]
      bound: about
      datasets: [wikipedia]
      models: [tgn]
      elsewhere: false
      settled_by: cascade-bench run cascade-causes
    - <<: *stable-tgn
      id: cascade-jodie-stable
      text: JODIE on WIKI, stable updates in epoch 20
      published: [0.74]
      models: [jodie]
      elsewhere: false
      settled_by: cascade-bench run cascade-models
    - {<<: *ablation, id: cascade-etc, text: ETC's epoch speedup, published: [1.2], strategies: [*etc]}
    - <<: *ablation
      id: cascade-neutronstream
      text: NeutronStream's epoch speedup
      published: [0.61]
      strategies: [*independent]
      datasets: [wikipedia]
      models: [tgn]
      ignores: [epochs]
      obstacle: ours has no floor of 900
      settled_by: the authors' own NeutronStream baseline, on an A100
    - <<: *whole-grid
      id: cascade-lookups
      text: time in look-ups
      published: [0.16]
      quantity: share
      measure: schedule_share
      against: null
      obstacle: ours keeps no lists
      settled_by: the authors' own scheduler, on an A100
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
      settled_by: the authors' own scheduler, on an A100
