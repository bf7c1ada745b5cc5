description: Three entries of the leaderboard again, on new seeds, to check that their scores repeat.
entries: [sprint, cascade, orca]
first_seed: 300
seeds: 3
train_on: false
