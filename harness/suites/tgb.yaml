description: The untrained models on Wikipedia, ranked as in tgbl-wiki-v2.
protocol: tgb
datasets: [wikipedia-edges]
models: [edgebank, "edgebank:span=0.15", recency, "recency:neighbours=all"]
threads: 1
