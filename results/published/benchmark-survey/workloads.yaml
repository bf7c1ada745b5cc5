# Score an entry on these workloads with `cascade-bench score ENTRY --benchmark FILE`.
version: 1
seeds: 5
reference: fixed
workloads:
- name: tgl-wikipedia-tgn
  dataset: tgl-wikipedia
  model: tgn
  targets: [0.9678, 0.9832, 0.9888]
  settings: {epochs: 24, lr: 0.001, eval_batch: 900}
- name: tgl-wikipedia-jodie
  dataset: tgl-wikipedia
  model: jodie
  targets: [0.8353, 0.9042, 0.9334]
  settings: {epochs: 33, lr: 0.0003, eval_batch: 900}
- name: tgl-wikipedia-apan
  dataset: tgl-wikipedia
  model: apan
  targets: [0.8992, 0.9304, 0.9457]
  settings: {epochs: 36, lr: 0.001, eval_batch: 900}
- name: email-eu-tgn
  dataset: email-eu
  model: tgn
  targets: [0.9396, 0.9507, 0.9587]
  settings: {epochs: 39, lr: 0.001, eval_batch: 900}
- name: askubuntu-a2q-jodie
  dataset: askubuntu-a2q
  model: jodie
  targets: [0.8061, 0.8098, 0.8116]
  settings: {epochs: 60, lr: 0.001, eval_batch: 900}
- name: email-eu-dept3-dysat
  dataset: email-eu-dept3
  model: dysat:width=50
  targets: [0.8208, 0.8405, 0.8576]
  settings: {epochs: 87, lr: 0.01, eval_batch: 900}
- name: collegemsg-minutes-tgn
  dataset: collegemsg-minutes
  model: tgn:layers=2,width=50,time_width=50
  targets: [0.92, 0.9249, 0.9294]
  settings: {epochs: 42, lr: 0.001, eval_batch: 900}
- name: collegemsg-minutes-tgat
  dataset: collegemsg-minutes
  model: tgat:width=50,time_width=50
  targets: [0.846, 0.8493, 0.8548]
  settings: {epochs: 69, lr: 0.003, eval_batch: 900}
- name: bitcoin-otc-tgat
  dataset: bitcoin-otc
  model: tgat:width=50,time_width=50
  targets: [0.9162, 0.924, 0.9279]
  settings: {epochs: 39, lr: 0.001, eval_batch: 900}
