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

# What the papers state. harness/analysis/claims.py describes the keys.
paper:
  name: Orca
  source: >-
    Li, Shen, Chen and Yuan, SIGMOD 2023, doi:10.1145/3588737, and TODS 2025, doi:10.1145/3705894. An RTX 2080, two-layer
    TGN, batch 200, 10 neighbours, frozen time encoding, dropout 0.4, not causal. Hit ratios are read off a chart.
  hardware: RTX 2080
  definitions:
    - &orca
      suite: orca-paper
      datasets: [wikipedia, reddit, askubuntu]
      models: ["tgn:layers=2,dropout=0.4"]
      series: fixed:size=200+orca:causal=false
    # The papers time Orca against another program, and we time it against the same engine without a cache.
    - &speedup {column: epoch_speedup, against: "fixed:size=200", tolerance: 0.2, relative: true, differs: [baseline program]}
    - &accuracy {column: test_ap, minus: "fixed:size=200", bound: at least, tolerance: 0.005}
    # Which rows are read does not depend on the weights, so the narrowest model shows the hit ratios.
    - &hits
      suite: orca-paper
      datasets: [askubuntu]
      models: ["tgn:layers=2,width=2,time_width=2"]
      column: metric.hit_ratio
      tolerance: 0.05

    # The suites that a CPU can run. One has Wikipedia's events without their features, and one a part of AskUbuntu.
    - &papers-cpu {suite: papers-cpu, datasets: [tgl-wikipedia], differs: [features]}
    - &only-wikipedia {<<: *papers-cpu, differs: [features, only Wikipedia]}
    - &answers {suite: orca-recount, datasets: [askubuntu-a2q], differs: [events]}
  claims:
    # From the abstracts, which name no depth. The saving grows with depth, so the deepest model has the best chance.
    - <<: [*orca, *speedup]
      id: orca-hundredfold
      text: two orders of magnitude faster
      published: 100
      bound: at least
      datasets: [askubuntu]
      models: ["tgn:layers=3,dropout=0.4"]
    # The mean of 84 / 6.5, 443 / 30 and 1810 / 40 seconds.
    - <<: [*orca, *speedup]
      id: orca-speedup
      text: mean epoch speedup, two layers
      published: 24.31
      stand_in: *only-wikipedia
    # The mean of 98.62 − 98.58, 98.68 − 98.66 and 94.58 − 94.51 per cent.
    - <<: [*orca, *accuracy]
      id: orca-accuracy
      text: mean test AP less the exact model's
      published: 0.00043
    # 98.62 − 98.58 per cent.
    - <<: [*orca, *accuracy]
      id: orca-wiki-accuracy
      text: Wikipedia, test AP less the exact model's
      published: 0.0004
      datasets: [wikipedia]
      stand_in: *papers-cpu
    # The papers prove convergence and give no number. We read that as no higher a loss within the same epochs.
    - <<: *orca
      id: orca-convergence
      text: "convergence: mean relative loss"
      published: 1
      bound: at most
      tolerance: 0.05
      column: relative_loss
      against: fixed:size=200
      stand_in: *only-wikipedia

    - <<: *hits
      id: orca-mrd-hits-1k
      text: MRD's hit ratio, 1,000 rows
      published: 0.85
      series: fixed:size=200+orca:budget=1000,policy=mrd,causal=false
      stand_in: {<<: *answers, series: "fixed:size=200+orca:budget=1000,policy=mrd,causal=false,recount=true"}
    - <<: *hits
      id: orca-mrd-hits-5k
      text: MRD's hit ratio, 5,000 rows
      published: 0.97
      series: fixed:size=200+orca:budget=5000,policy=mrd,causal=false
      stand_in: {<<: *answers, series: "fixed:size=200+orca:budget=5000,policy=mrd,causal=false,recount=true"}
    - <<: *hits
      id: orca-mrd-hits-10k
      text: MRD's hit ratio, 10,000 rows
      published: 0.99
      series: fixed:size=200+orca:budget=10000,policy=mrd,causal=false
      stand_in: {<<: *answers, series: "fixed:size=200+orca:budget=10000,policy=mrd,causal=false,recount=true"}
    - <<: *hits
      id: orca-lru-hits-1k
      text: LRU's hit ratio, 1,000 rows
      published: 0.49
      series: fixed:size=200+orca:budget=1000,policy=lru,causal=false
      stand_in: {<<: *answers, series: "fixed:size=200+orca:budget=1000,policy=lru,causal=false,recount=true"}
    - <<: *hits
      id: orca-lru-hits-5k
      text: LRU's hit ratio, 5,000 rows
      published: 0.74
      series: fixed:size=200+orca:budget=5000,policy=lru,causal=false
      stand_in: {<<: *answers, series: "fixed:size=200+orca:budget=5000,policy=lru,causal=false,recount=true"}
    - <<: *hits
      id: orca-lru-hits-10k
      text: LRU's hit ratio, 10,000 rows
      published: 0.8
      series: fixed:size=200+orca:budget=10000,policy=lru,causal=false
      stand_in: {<<: *answers, series: "fixed:size=200+orca:budget=10000,policy=lru,causal=false,recount=true"}
    # MRD is said to maximise hits on any stream, so any real stream can contradict the claim.
    - <<: *hits
      id: orca-mrd-optimal
      text: MRD's hit ratio less LRU's, 1,000 rows
      published: 0
      bound: at least
      tolerance: 0
      suite: orca-recount
      datasets: [askubuntu-a2q]
      series: fixed:size=200+orca:budget=1000,policy=mrd,causal=false,recount=true
      minus: fixed:size=200+orca:budget=1000,policy=lru,causal=false,recount=true
