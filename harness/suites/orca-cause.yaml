description: Why Orca's accuracy is lower early in training, on CollegeMsg and Wikipedia.
crossing: first
threads: 1
eval_batch: 900
epochs: 3
seeds: 3
controls: false
datasets: [collegemsg, tgl-wikipedia]
models: ["tgn:layers=2,width=50,time_width=50", "tgn:layers=2,width=50,time_width=50,neighbours_at=edge"]
strategies: ["fixed:size=200", "fixed:size=200+orca"]
