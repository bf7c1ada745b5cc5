description: JODIE and APAN on Wikipedia's events, at the Cascade paper's settings. TGAT and DySAT take hours on a CPU.
crossing: first
protocol: tgl
lr: 0.0003
epochs: 100
datasets: [wikipedia-edges]
controls: false
threads: 1
comparisons:
  - {models: ["jodie:time=learned", "apan:time=learned"], strategies: [fixed, cascade], controls: [matched]}
  - {models: ["jodie:time=learned"], strategies: ["cascade:scheduler=false"], epochs: 21}
