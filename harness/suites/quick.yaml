description: The benchmark's offline workloads under Cascade, Orca and sprint, with a profile. It is the default run.
entries: [cascade, orca, sprint]
# Every entry applies to the first of these, so a first table comes early.
only: [college-tgn2, college-tgn, college-apan]
train_on: false
seeds: 3
profile: true
