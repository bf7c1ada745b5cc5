description: The benchmark's offline workloads under Cascade, Orca and sprint, with a profile. It is the default run.
entries: ["cascade:lr_scale=sqrt", orca, sprint]
only: [college-tgn2, college-tgat]
train_on: false
seeds: 1
profile: true
