description: Cascade on GDELT and MAG. It needs a very large machine, and has run only on stand-in data; see docs/papers.md.
crossing: first
datasets: [gdelt, mag]
models: ["tgn:time=learned", "jodie:time=learned"]
strategies: [fixed, cascade]
protocol: tgl
lr: 0.0003
epochs: 3
controls: false
