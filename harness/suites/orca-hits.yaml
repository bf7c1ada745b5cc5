description: Hit ratios of Orca's policies. They do not depend on the weights, so the model is as narrow as can be.
crossing: first
datasets: [askubuntu-a2q]
models: ["tgn:layers=2,width=2,time_width=2"]
epochs: 1
eval_batch: 2000
threads: 1
strategies:
  - fixed:size=200+orca:budget=1000,policy=mrd
  - fixed:size=200+orca:budget=5000,policy=mrd
  - fixed:size=200+orca:budget=10000,policy=mrd
  - fixed:size=200+orca:budget=1000,policy=lru
  - fixed:size=200+orca:budget=5000,policy=lru
  - fixed:size=200+orca:budget=10000,policy=lru
  - fixed:size=200+orca:budget=1000,policy=2q
  - fixed:size=200+orca:budget=5000,policy=2q
  - fixed:size=200+orca:budget=10000,policy=2q
  - fixed:size=200+orca:budget=1000,policy=mrd,causal=false
  - fixed:size=200+orca:budget=5000,policy=mrd,causal=false
  - fixed:size=200+orca:budget=10000,policy=mrd,causal=false
  - fixed:size=200+orca:budget=1000,policy=lru,causal=false
  - fixed:size=200+orca:budget=5000,policy=lru,causal=false
  - fixed:size=200+orca:budget=10000,policy=lru,causal=false
