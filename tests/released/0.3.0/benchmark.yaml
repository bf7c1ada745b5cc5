version: 0
seeds: 2
reference: fixed:size=40
workloads:
  - name: small-tgn2
    dataset: orders.yaml
    model: "tgn:layers=2,width=4,time_width=4,neighbours=3"
    target: 0.72
    settings: {protocol: default, lr: 0.01, epochs: 8, evals_per_epoch: 2, eval_batch: 20}
    best_fixed: {strategy: "fixed:size=20", lr: 0.01}
  - name: small-jodie
    dataset: orders.yaml
    model: "jodie:width=4,time_width=4"
    target: 0.72
    settings: {protocol: default, lr: 0.01, epochs: 8, evals_per_epoch: 2, eval_batch: 20}
    best_fixed: {strategy: "fixed:size=20", lr: 0.01}
