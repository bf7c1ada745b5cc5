description: Orca's depths, budgets and policies at its papers' settings, as published (not causal) and causal. For a GPU.
crossing: first
scale: false
datasets: [wikipedia, reddit, askubuntu]
# The rate and the stopping rule are our choice.
lr: 0.0001
epochs: 50
patience: 5
seeds: 3
controls: false
comparisons:
  # A control: Orca can be no faster than one layer, and is of use only if it is more accurate.
  - {models: ["tgn:dropout=0.4"], strategies: ["fixed:size=200"]}
  - models: ["tgn:layers=2,dropout=0.4"]
    strategies:
      - fixed:size=200
      - fixed:size=200+orca:causal=false
      - fixed:size=200+orca
      - fixed:size=200+orca:budget=1000,causal=false
      - fixed:size=200+orca:budget=1000
      # A control: nothing is kept from one batch to the next.
      - fixed:size=200+orca:budget=0
  - models: ["tgn:layers=3,dropout=0.4"]
    strategies: ["fixed:size=200", "fixed:size=200+orca:causal=false", "fixed:size=200+orca"]
  # Hit ratios do not depend on the weights, so one epoch of the narrowest model shows them.
  - datasets: [askubuntu]
    models: ["tgn:layers=2,width=2,time_width=2"]
    epochs: 1
    strategies:
      - fixed:size=200+orca:budget=1000,policy=mrd,causal=false
      - fixed:size=200+orca:budget=5000,policy=mrd,causal=false
      - fixed:size=200+orca:budget=10000,policy=mrd,causal=false
      - fixed:size=200+orca:budget=1000,policy=lru,causal=false
      - fixed:size=200+orca:budget=5000,policy=lru,causal=false
      - fixed:size=200+orca:budget=10000,policy=lru,causal=false
      - fixed:size=200+orca:budget=1000,policy=2q,causal=false
      - fixed:size=200+orca:budget=5000,policy=2q,causal=false
      - fixed:size=200+orca:budget=10000,policy=2q,causal=false
      - fixed:size=200+orca:budget=1000,policy=mrd
      - fixed:size=200+orca:budget=5000,policy=mrd
      - fixed:size=200+orca:budget=10000,policy=mrd
      - fixed:size=200+orca:budget=1000,policy=lru
      - fixed:size=200+orca:budget=1000,policy=2q
