# The standard benchmark. docs/benchmark.md gives the rules that chose these values.
# Changing a value makes a new version, since scores would no longer compare.
version: 1
seeds: 10
reference: fixed
workloads:
  - name: college-tgn
    dataset: collegemsg-minutes
    model: tgn
    targets: [0.917]
    settings: {protocol: default, lr: 0.001, epochs: 8, evals_per_epoch: 4, eval_batch: 900}
    best_fixed: {strategy: "fixed:size=450", lr: 0.003}
  - name: college-tgn2
    dataset: collegemsg-minutes
    model: "tgn:layers=2,width=50,time_width=50"
    targets: [0.916]
    settings: {protocol: default, lr: 0.003, epochs: 8, evals_per_epoch: 4, eval_batch: 900}
    best_fixed: {strategy: "fixed:size=450", lr: 0.003}
  - name: college-apan
    dataset: collegemsg-minutes
    model: apan
    targets: [0.781]
    settings: {protocol: default, lr: 0.001, epochs: 7, evals_per_epoch: 4, eval_batch: 900}
    best_fixed: {strategy: "fixed:size=1800", lr: 0.001}
  - name: askubuntu-jodie
    dataset: askubuntu-a2q
    model: jodie
    targets: [0.8]
    settings: {protocol: default, lr: 0.003, epochs: 8, evals_per_epoch: 4, eval_batch: 900}
    best_fixed: {strategy: "fixed:size=900", lr: 0.003}
  - name: bitcoin-tgn
    dataset: bitcoin-otc
    model: tgn
    targets: [0.941]
    settings: {protocol: default, lr: 0.0003, epochs: 9, evals_per_epoch: 4, eval_batch: 900}
    best_fixed: {strategy: "fixed:size=900", lr: 0.001}
  - name: bitcoin-tgn2
    dataset: bitcoin-otc
    model: "tgn:layers=2,width=50,time_width=50"
    targets: [0.94]
    settings: {protocol: default, lr: 0.001, epochs: 9, evals_per_epoch: 4, eval_batch: 900}
    best_fixed: {strategy: "fixed:size=450", lr: 0.001}
  - name: bitcoin-tgat
    dataset: bitcoin-otc
    model: tgat
    targets: [0.917]
    settings: {protocol: default, lr: 0.001, epochs: 9, evals_per_epoch: 4, eval_batch: 900}
    best_fixed: {strategy: "fixed:size=450", lr: 0.001}
  - name: email-dysat
    dataset: email-eu-dept3
    model: dysat
    targets: [0.832]
    settings: {protocol: default, lr: 0.003, epochs: 16, evals_per_epoch: 2, eval_batch: 900}
    best_fixed: {strategy: "fixed:size=900", lr: 0.003}
