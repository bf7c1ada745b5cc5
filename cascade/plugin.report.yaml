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

# What the paper states. harness/analysis/claims.py describes the keys.
paper:
  name: Cascade
  source: >-
    Dai, Tang and Zhang, ASPLOS 2025, doi:10.1145/3676641.3716250. An A100, the tgl protocol, base batch 900, learned
    time encoding, Adam at 0.0003, 100 epochs (50 on the two largest streams). Most figures are read off charts.
  hardware: A100
  # harness/analysis/charts.py describes the keys.
  charts:
    suites: [cascade-models, cascade-paper]
    datasets:
      tgl-wikipedia: WIKI
      wikipedia-edges: WIKI
      wikipedia: WIKI
      reddit: REDDIT
      mooc: MOOC
      wiki-talk: WIKI-TALK
      stackoverflow: SX-FULL
    models:
      {"apan:time=learned": APAN, dysat: DySAT, "jodie:time=learned": JODIE, "tgat:time=learned": TGAT, "tgn:time=learned": TGN}
    series:
      fixed: fixed batches of 900
      "cascade:variant=released": &released Cascade as released
      "cascade:variant=released,max_r=175": *released
      "cascade:variant=released,max_r=200": *released
      "cascade:variant=released,threshold=0.95": *released
      "cascade:variant=released,max_r=300,threshold=0.95": *released
      cascade: Cascade as printed
      matched to cascade: fixed batches of Cascade's size
    published:
      epoch_speedup:
        Cascade as printed:
          WIKI: [1.76, 3.47, 2.97, 1.45, 2.92]
          REDDIT: [1.31, 2.06, 2.09, 1.25, 2.49]
          MOOC: [1.44, 1.86, 2.11, 1.19, 2.09]
          WIKI-TALK: [1.57, 3.24, 2.49, 2.06, 2.46]
          SX-FULL: [2.48, 5.07, 2.44, 2.56, 2.44]
      relative_loss:
        Cascade as printed: {WIKI: [0.989, 0.976, 0.853, 0.984, 0.922]}
        fixed batches of Cascade's size: {WIKI: [1.18, 1.01, 1.2, 1.71, 1.27]}
      mean_batch:
        Cascade as printed: {WIKI: [2560, 5190, 5190, 2990, 5200]}
    remarks:
      tgl-wikipedia: &featureless Our events lack the paper's 172 edge features.
      wikipedia-edges: *featureless
    strategy_share: {Cascade as printed: 0.16}
    projection:
      batch: 900
      fixed_share: 0.835
      basis: >-
        The paper measures that, with TGN on its A100, batches of 6,000 take 71% less time than batches of 900. So 83.5%
        of a step of 900 events is a fixed cost, and the rest grows with the events.
  definitions:
    # The columns. Each has one tolerance, so that no tolerance can be fitted to a claim.
    - &speedup {column: epoch_speedup, series: cascade, against: fixed, tolerance: 0.2, relative: true}
    - &loss {column: relative_loss, series: cascade, against: fixed, tolerance: 0.05}
    - &matched {<<: *loss, series: matched to cascade}
    - &batch {column: mean_batch, series: cascade, tolerance: 0.2, relative: true}
    # The paper's bars fit fixed batches, and leave out a node's first update. The paper counts epochs from 0.
    - &stable {column: metric.stable_share_of_rewrites, epoch: 21, series: "cascade:scheduler=false", tolerance: 0.05}

    # The suites that a CPU can run. They have Wikipedia's events without their features.
    - &papers-cpu {suite: papers-cpu, datasets: [tgl-wikipedia], engine: tuned, differs: [features]}
    - &cascade-models {<<: *papers-cpu, suite: cascade-models}
    - &fewer-epochs {<<: *cascade-models, differs: [features, epochs]}
    - &cascade-causes {<<: *papers-cpu, suite: cascade-causes}

    # The rows.
    - &grid
      suite: cascade-paper
      datasets: [wikipedia, reddit, mooc, wiki-talk, stackoverflow]
      models: ["apan:time=learned", dysat, "jodie:time=learned", "tgat:time=learned", "tgn:time=learned"]
    - &wikipedia {suite: cascade-paper, datasets: [wikipedia]}
    - &tgn {<<: *wikipedia, models: ["tgn:time=learned"], stand_in: *cascade-models}
    - &jodie {<<: *wikipedia, models: ["jodie:time=learned"], stand_in: *cascade-models}
    - &apan {<<: *wikipedia, models: ["apan:time=learned"], stand_in: *cascade-models}
    - &tgat {<<: *wikipedia, models: ["tgat:time=learned"], stand_in: *fewer-epochs}
    - &dysat {<<: *wikipedia, models: [dysat], stand_in: *fewer-epochs}
    # The rows of the ablations and of ETC are our choice: the two smallest streams that have their own features, and
    # the models that have a memory for the filter to watch.
    - &ablation
      suite: cascade-paper
      datasets: [wikipedia, reddit]
      models: ["apan:time=learned", "jodie:time=learned", "tgn:time=learned"]
      stand_in: {<<: *papers-cpu, models: ["jodie:time=learned"], differs: [features, only JODIE on WIKI]}
  claims:
    # The paper's program lacks our optimisations, so its main speedups are read from the reference engine.
    - {<<: [*grid, *speedup], id: cascade-speedup, text: mean epoch speedup, published: 2.3, engine: reference}
    - {<<: [*grid, *loss], id: cascade-loss, text: mean relative loss, published: 0.994}
    - {<<: [*grid, *loss], id: cascade-worse, text: share of the 25 cases with a higher loss, published: 0.44, share_above: 1}
    - {<<: [*tgn, *speedup], id: cascade-tgn-speedup, text: "TGN on WIKI, epoch speedup", published: 2.92, engine: reference}

    - {<<: [*tgn, *loss], id: cascade-tgn-loss, text: "TGN on WIKI, relative loss", published: 0.922}
    - {<<: [*tgn, *batch], id: cascade-tgn-batch, text: "TGN on WIKI, mean batch", published: 5200}
    - <<: [*tgn, *matched]
      id: cascade-tgn-matched-loss
      text: TGN on WIKI, loss of a fixed batch of that size
      published: 1.27
    - {<<: [*jodie, *loss], id: cascade-jodie-loss, text: "JODIE on WIKI, relative loss", published: 0.853}
    - {<<: [*jodie, *batch], id: cascade-jodie-batch, text: "JODIE on WIKI, mean batch", published: 5190}
    - <<: [*jodie, *matched]
      id: cascade-jodie-matched-loss
      text: JODIE on WIKI, loss of a fixed batch of that size
      published: 1.2
    - {<<: [*apan, *loss], id: cascade-apan-loss, text: "APAN on WIKI, relative loss", published: 0.989}
    - {<<: [*apan, *batch], id: cascade-apan-batch, text: "APAN on WIKI, mean batch", published: 2560}
    - <<: [*apan, *matched]
      id: cascade-apan-matched-loss
      text: APAN on WIKI, loss of a fixed batch of that size
      published: 1.18
    - {<<: [*tgat, *loss], id: cascade-tgat-loss, text: "TGAT on WIKI, relative loss", published: 0.984}
    - {<<: [*tgat, *batch], id: cascade-tgat-batch, text: "TGAT on WIKI, mean batch", published: 2990}
    - <<: [*tgat, *matched]
      id: cascade-tgat-matched-loss
      text: TGAT on WIKI, loss of a fixed batch of that size
      published: 1.71
    - {<<: [*dysat, *loss], id: cascade-dysat-loss, text: "DySAT on WIKI, relative loss", published: 0.976}
    - {<<: [*dysat, *batch], id: cascade-dysat-batch, text: "DySAT on WIKI, mean batch", published: 5190}
    - <<: [*dysat, *matched]
      id: cascade-dysat-matched-loss
      text: DySAT on WIKI, loss of a fixed batch of that size
      published: 1.01

    # The paper gives this speedup as 71% less time.
    - <<: [*tgn, *speedup]
      id: cascade-6000-time
      text: fixed 6000, epoch speedup
      published: 3.45
      stand_in: *papers-cpu
      series: fixed:size=6000
    - <<: [*tgn, *loss]
      id: cascade-6000-loss
      text: fixed 6000, relative loss
      published: 1.35
      stand_in: *papers-cpu
      series: fixed:size=6000

    - <<: [*ablation, *speedup]
      id: cascade-no-filter
      text: speedup without the filter
      published: 1.8
      series: cascade:filter=false
    - {<<: [*ablation, *speedup], id: cascade-filter, text: speedup with the filter, published: 2.2}
    - <<: [*ablation, *speedup]
      id: cascade-threshold-85-speedup
      text: speedup at threshold 0.85
      published: 2.7
      series: cascade:threshold=0.85
    - <<: [*ablation, *speedup]
      id: cascade-threshold-95-speedup
      text: speedup at threshold 0.95
      published: 2.0
      series: cascade:threshold=0.95
    - <<: [*ablation, *loss]
      id: cascade-threshold-85-loss
      text: relative loss at threshold 0.85
      published: 1.08
      series: cascade:threshold=0.85
    - <<: [*ablation, *loss]
      id: cascade-threshold-95-loss
      text: relative loss at threshold 0.95
      published: 1.0
      series: cascade:threshold=0.95

    - <<: *stable
      id: cascade-stable
      text: share of stable updates in epoch 20
      published: 0.84
      bound: at least
      suite: cascade-paper
      datasets: [wikipedia, reddit]
      models: ["jodie:time=learned", "tgn:time=learned"]
    - <<: [*tgn, *stable]
      id: cascade-tgn-stable
      text: TGN on WIKI, share of stable updates in epoch 20
      published: 0.75
      stand_in: *cascade-causes
    - <<: [*jodie, *stable]
      id: cascade-jodie-stable
      text: JODIE on WIKI, share of stable updates in epoch 20
      published: 0.74
      stand_in: *papers-cpu

    - {<<: [*ablation, *speedup], id: cascade-etc, text: ETC's epoch speedup, published: 1.2, series: etc}
    # The paper's version of NeutronStream extends a batch of 900 events. Ours has no least size.
    - <<: [*tgn, *speedup]
      id: cascade-neutronstream
      text: NeutronStream's epoch speedup
      published: 0.61
      series: independent
      stand_in: *papers-cpu
      differs: [batching rule]
