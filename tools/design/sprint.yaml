# cascade-bench run tools/design/sprint.yaml --name sprint-ablation --publish
entries:
  - sprint
  - best fixed
  # Each of these lacks one part. The first has Adam, with the settings that were tuned for Adam.
  - sprint:precondition=false,boost=3,highest=0.01,decay=100,momentum=0.7
  - sprint:memory_rate=1
  - sprint:stride=1
  - fixed+precondition+alternate
first_seed: 300
seeds: 3
train_on: false
