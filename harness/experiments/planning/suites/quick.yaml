description: The benchmark's offline workloads under Cascade, Orca and sprint, with a profile. It is the default run.
entries: [cascade, orca, sprint]
only: [college-tgn, college-tgn2, college-apan]
seeds: 3
profile: true
compare: true
