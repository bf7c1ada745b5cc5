description: Every model's accuracy, beside published figures and on random pairs. Learning rates were chosen on validation.
crossing: first
scale: false
strategies: ["fixed:size=200"]
threads: 1
lr: 0.001
comparisons:
  - {datasets: [collegemsg, wikipedia-edges], protocol: dyglib, models: [edgebank, "edgebank:window=0.15"]}
  - {datasets: [collegemsg], protocol: dyglib, models: [tgn], seeds: 3, epochs: 15, patience: 5}
  - {datasets: [collegemsg], protocol: dyglib, models: [jodie], seeds: 3, epochs: 30, patience: 10}
  - {datasets: [wikipedia-edges, enron], protocol: dyglib, models: [tgn], seeds: 3, epochs: 15, patience: 5}
  # DyGLib's own width, learning rate and patience.
  - &as_published
    datasets: [wikipedia-edges, enron]
    protocol: dyglib
    models: ["jodie:width=172"]
    lr: 0.0001
    seeds: 5
    epochs: 100
    patience: 20
  # The same at our usual learning rate. Naming a default option gives these runs a row of their own.
  - {<<: *as_published, datasets: [enron], models: ["jodie:width=172,time=frozen"], lr: 0.001}
  - {datasets: [collegemsg], protocol: dyglib, models: ["tgat:neighbours=20,sampling=recent"], epochs: 8, patience: 3}
  # The published setting, which explains why the row above is so far over the published figure.
  - datasets: [collegemsg]
    protocol: dyglib
    models: ["tgat:neighbours=20,sampling=recent,time=learned"]
    lr: 0.0001
    epochs: 8
    patience: 3
  - {datasets: [collegemsg], models: [tgn, edgebank], strategies: [fixed], epochs: 10}
  - {datasets: [collegemsg, wikipedia-edges], models: [apan, dysat], strategies: [fixed], epochs: 3, untrained: true}
  - datasets: ["synthetic:events=20000,nodes=500,skew=0,repeats=0"]
    models: [tgn, jodie, apan, tgat, dysat, edgebank]
    strategies: [fixed]
    epochs: 2
