description: Whether sprint stays stable for 40 epochs at its highest learning rate, with the five classic models.
controls: false
strategies: [fixed, sprint]
seeds: 1
epochs: 40
eval_batch: 900
threads: 1
# Each of these rates takes sprint to its highest rate, which no tuning can exceed.
comparisons:
  - {datasets: [collegemsg-minutes], models: [jodie], lr: 0.03}
  - {datasets: [bitcoin-otc], models: [jodie, apan], lr: 0.001}
  - {datasets: [bitcoin-otc], models: [tgn, "tgat:width=50,time_width=50"], lr: 0.0003}
  - {datasets: [email-eu-dept3], models: ["dysat:width=50"], lr: 0.01}
