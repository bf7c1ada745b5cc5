description: A short leaderboard on the offline workloads, for `make gpu-check`.
entries: [sprint, cascade, orca]
only: [college-tgn, college-tgn2, college-apan]
seeds: 3
train_on: false
