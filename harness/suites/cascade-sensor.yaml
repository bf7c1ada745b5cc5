description: How far the choices that the Cascade paper leaves open move batch size and accuracy.
crossing: first
scale: false
controls: false
datasets: [collegemsg]
models: [tgn]
strategies: [cascade, "cascade:log=binary", "cascade:log=decimal", "cascade:plateau=mean", "cascade:restart=false", "cascade:sensor=false"]
seeds: 2
epochs: 10
threads: 1
