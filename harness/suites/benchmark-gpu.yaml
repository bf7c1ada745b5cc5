description: A short leaderboard on the offline workloads, for `make gpu-check`.
entries: [sprint, "cascade:lr_scale=sqrt", orca]
only: [college-tgn2, college-tgat]
seeds: 2
train_on: false
