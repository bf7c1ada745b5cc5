description: Whether sprint stays stable for 40 epochs with the five classic models, at the rates tuned for fixed batches.
controls: false
epochs: 40
eval_batch: 900
threads: 1
comparisons:
  # With boost=1000, sprint starts at its highest rate, which no tuning can exceed.
  # With JODIE and DySAT, the rate of fixed batches already takes sprint to that rate or close to it.
  - &jodie {datasets: [collegemsg-minutes], models: [jodie], lr: 0.03, strategies: [fixed], seeds: 3}
  - {<<: *jodie, strategies: [sprint], seeds: 10}
  - &apan {datasets: [bitcoin-otc], models: [apan], lr: 0.001, strategies: [fixed, "sprint:boost=1000"], seeds: 3}
  - {<<: *apan, strategies: [sprint], seeds: 10}
  - &tgn {<<: *apan, models: [tgn], lr: 0.0003, seeds: 2}
  - {<<: *tgn, strategies: [sprint], seeds: 10}
  - &tgat {<<: *apan, models: [tgat], seeds: 2}
  - {<<: *tgat, strategies: [sprint], seeds: 10}
  - &dysat {datasets: [email-eu-dept3], models: [dysat], lr: 0.003, strategies: [fixed], seeds: 2}
  - {<<: *dysat, strategies: [sprint], seeds: 10}
