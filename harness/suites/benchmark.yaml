description: The built-in entries on the whole benchmark. Each has the rule for its learning rate that tools/design/rates.py chose.
train_on: false
entries:
  - sprint
  - cascade:lr_scale=sqrt
  - cascade:variant=released,lr_scale=sqrt
  - orca
  - etc
  - chunks
  - mspipe+scaled:by=0.3
  - taser
  - fixed+ema
  - best fixed
  # These change what evaluation computes, and so are on the open leaderboard.
  - prism+scaled:by=0.3
  - {model: tally, strategy: "fixed:size=200+soap+ema", lr: 0.001}
