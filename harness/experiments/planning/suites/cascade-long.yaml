description: Cascade at its paper's settings on Wikipedia's events, for long enough that its filter acts. Its seconds are not measurements.
crossing: first
protocol: tgl
lr: 0.0003
epochs: 20
threads: 1
controls: false
datasets: [wikipedia-edges]
models: ["tgn:time=learned", "jodie:time=learned"]
strategies: [fixed, cascade, "cascade:variant=released", "fixed:size=5200"]
