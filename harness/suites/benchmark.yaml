description: The published leaderboard. Each paper's method has its paper's settings.
entries:
  - sprint
  - cascade
  - cascade:variant=released
  - orca
  - etc
  - chunks
  - prism
  - mspipe
  - taser
  - best fixed
  # The open leaderboard. This setting of tally was chosen before the benchmark existed.
  - {model: tally, strategy: "fixed:size=200+soap+ema", lr: 0.001}
