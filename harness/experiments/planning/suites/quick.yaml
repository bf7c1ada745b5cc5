description: TGN on the real CollegeMsg stream under fixed batches, Cascade, sprint and Orca. Offline, and nothing is tuned.
datasets: [collegemsg-minutes]
lr: 0.001
equal_time: true
controls: [matched]
# Evaluation is half of the wait, so it takes few marks and large batches.
evals_per_epoch: 2
eval_batch: 900
comparisons:
  - {models: [tgn], strategies: [fixed, cascade, sprint], epochs: 5, pilots: 3, seeds: 13, profile: true}
  # At the batch size of Orca's paper, and at half the width to save time.
  - models: ["tgn:layers=2,width=50,time_width=50"]
    strategies: ["fixed:size=200", "fixed:size=200+orca"]
    epochs: 4
    seeds: 3
  - {models: [recency, edgebank], strategies: [fixed]}
