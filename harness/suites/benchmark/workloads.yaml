# The standard benchmark. tools/design/survey.yaml made these workloads, by the rules of docs/your-own-board.md.
# Changing a dataset, a model, a target or a setting makes a new version, since scores would no longer compare.
version: 2
seeds: 5
reference: fixed
workloads:
  - name: wikipedia-tgn
    dataset: tgl-wikipedia
    model: tgn
    targets: [0.9678, 0.9832, 0.9888]
    settings: {lr: 0.001, epochs: 24, eval_batch: 900}
    best_fixed: {strategy: "fixed:size=200", lr: 0.001}
  - name: wikipedia-jodie
    dataset: tgl-wikipedia
    model: jodie
    targets: [0.8353, 0.9042, 0.9334]
    settings: {lr: 0.0003, epochs: 33, eval_batch: 900}
    best_fixed: {strategy: "fixed:size=450", lr: 0.001}
  - name: wikipedia-apan
    dataset: tgl-wikipedia
    model: apan
    targets: [0.8992, 0.9304, 0.9457]
    settings: {lr: 0.001, epochs: 36, eval_batch: 900}
    best_fixed: {strategy: "fixed:size=900", lr: 0.001}
  - name: email-tgn
    dataset: email-eu
    model: tgn
    targets: [0.9396, 0.9507, 0.9587]
    settings: {lr: 0.001, epochs: 39, eval_batch: 900}
    best_fixed: {strategy: "fixed:size=450", lr: 0.0003}
  - name: askubuntu-jodie
    dataset: askubuntu-a2q
    model: jodie
    targets: [0.8061, 0.8098, 0.8116]
    settings: {lr: 0.001, epochs: 60, eval_batch: 900}
    best_fixed: {strategy: "fixed:size=900", lr: 0.001}
  - name: email-dysat
    dataset: email-eu-dept3
    model: "dysat:width=50"
    targets: [0.8208, 0.8405, 0.8576]
    settings: {lr: 0.01, epochs: 87, eval_batch: 900}
    best_fixed: {strategy: "fixed:size=900", lr: 0.01}
  - name: college-tgn2
    dataset: collegemsg-minutes
    model: "tgn:layers=2,width=50,time_width=50"
    targets: [0.92, 0.9249, 0.9294]
    settings: {lr: 0.001, epochs: 42, eval_batch: 900}
    best_fixed: {strategy: "fixed:size=900", lr: 0.003}
  - name: college-tgat
    dataset: collegemsg-minutes
    model: "tgat:width=50,time_width=50"
    targets: [0.846, 0.8493, 0.8548]
    settings: {lr: 0.003, epochs: 69, eval_batch: 900}
    best_fixed: {strategy: "fixed:size=450", lr: 0.003}
