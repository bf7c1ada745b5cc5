description: The Cascade paper's five datasets and five models at its settings, with its ablations and rivals. For a GPU.
crossing: first
protocol: tgl
lr: 0.0003
epochs: 100
seeds: 3
controls: false
strategies: [fixed, cascade, "cascade:variant=released"]
comparisons:
  # TGN has a line of its own throughout, since the released code gives it other constants on two datasets.
  - &wikipedia
    datasets: [wikipedia]
    models: &others ["apan:time=learned", dysat, "jodie:time=learned", "tgat:time=learned"]
    controls: [matched]
  - &wikipedia-tgn {<<: *wikipedia, models: &tgn ["tgn:time=learned"]}
  - &reddit {datasets: [reddit], models: *others}
  - &reddit-tgn
    datasets: [reddit]
    models: *tgn
    strategies: [fixed, cascade, "cascade:variant=released,max_r=300,threshold=0.95"]
  - &mooc {datasets: [mooc], models: *others, random_edge_features: 128}
  - &mooc-tgn {<<: *mooc, models: *tgn}
  - &wiki-talk {datasets: [wiki-talk], models: *others, random_edge_features: 32, epochs: 50}
  - &wiki-talk-tgn
    <<: *wiki-talk
    models: *tgn
    strategies: [fixed, cascade, "cascade:variant=released,threshold=0.95"]
  - &stackoverflow {<<: *wiki-talk, datasets: [stackoverflow]}
  - &stackoverflow-tgn {<<: *stackoverflow, models: *tgn}

  # Ablations and rivals. They join the comparisons above, and share their baselines.
  - datasets: [wikipedia, reddit]
    models: ["apan:time=learned", "jodie:time=learned", "tgn:time=learned"]
    strategies: ["cascade:filter=false", "cascade:threshold=0.85", "cascade:threshold=0.95", etc]
  - {datasets: [wikipedia], models: *tgn, strategies: ["fixed:size=6000"]}
  # Fixed batches, under which the filter only counts the stable updates.
  - datasets: [wikipedia, reddit]
    models: ["jodie:time=learned", "tgn:time=learned"]
    strategies: ["cascade:scheduler=false"]
    epochs: 21
  # Its batches hold a few events each, and only its time for an epoch is published.
  - {datasets: [wikipedia], models: *tgn, strategies: [independent], epochs: 2}

  - {<<: *wikipedia, engine: reference}
  - {<<: *wikipedia-tgn, engine: reference}
  - {<<: *reddit, engine: reference}
  - {<<: *reddit-tgn, engine: reference}
  - {<<: *mooc, engine: reference}
  - {<<: *mooc-tgn, engine: reference}
  - {<<: *wiki-talk, engine: reference}
  - {<<: *wiki-talk-tgn, engine: reference}
  - {<<: *stackoverflow, engine: reference}
  - {<<: *stackoverflow-tgn, engine: reference}
