description: Where Orca's accuracy goes. Its seconds are not measurements.
crossing: first
threads: 1
eval_batch: 900
comparisons:
  - &college {datasets: [collegemsg], seeds: 3, epochs: 3, models: ["tgn:width=50,time_width=50"], strategies: ["fixed:size=200"]}
  - <<: *college
    models: &root ["tgn:layers=2,width=50,time_width=50"]
    strategies: &all ["fixed:size=200", "fixed:size=200+orca", "fixed:size=200+orca:causal=false"]
  - <<: *college
    models: &edge ["tgn:layers=2,width=50,time_width=50,neighbours_at=edge"]
    strategies: &both ["fixed:size=200", "fixed:size=200+orca"]
  - &wikipedia {<<: *college, datasets: [wikipedia-edges], seeds: 2}
  - {<<: *wikipedia, models: *root, strategies: *all}
  - {<<: *wikipedia, models: *edge, strategies: *both}
