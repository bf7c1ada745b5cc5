# cascade-bench run tools/design/survey.yaml --threads 1 --name benchmark-survey --publish
description: The reference's runs that set the standard benchmark's learning rates and targets.
make_workloads: true
comparisons:
  - {datasets: [tgl-wikipedia], models: [tgn], epochs: 30}
  - {datasets: [tgl-wikipedia], models: [jodie], epochs: 80}
  - {datasets: [tgl-wikipedia], models: [apan], epochs: 40}
  - {datasets: [email-eu], models: [tgn], epochs: 33}
  - {datasets: [askubuntu-a2q], models: [jodie], epochs: 36}
  - {datasets: [email-eu-dept3], models: ["dysat:width=50"], epochs: 64}
  - {datasets: [collegemsg-minutes], models: ["tgn:layers=2,width=50,time_width=50"], epochs: 32}
  - {datasets: [collegemsg-minutes], models: ["tgat:width=50,time_width=50"], epochs: 36}
  # These two are kept out of the benchmark. rates.py chooses the entries' learning rates on them.
  - {datasets: [bitcoin-otc], models: [tgn], epochs: 36}
  - {datasets: [bitcoin-otc], models: ["tgat:width=50,time_width=50"], epochs: 32}
