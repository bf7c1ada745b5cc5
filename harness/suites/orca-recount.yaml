description: Orca's hit ratios as its authors count them, not causal and without negatives.
crossing: first
datasets: [askubuntu-a2q]
models: ["tgn:layers=2,width=2,time_width=2"]
epochs: 1
eval_batch: 2000
threads: 1
strategies: ["fixed:size=200+orca:budget=[1000,5000,10000],policy=[mrd,lru],causal=false,recount=true"]
