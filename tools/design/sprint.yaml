# cascade-bench run tools/design/sprint.yaml --name sprint-ablation --publish
# In the published records stride=2 is the default, so their names leave it out. tools/manual/sprint.py goes by order.
entries:
  - sprint:stride=2
  - best fixed
  # Each of these lacks one part of the first entry. Adam gets the settings that were tuned for Adam.
  - sprint:precondition=false,stride=2,boost=3,highest=0.01,decay=100,momentum=0.7
  - sprint:stride=2,memory_rate=1
  - sprint:stride=1
  - fixed+precondition+alternate
first_seed: 300
seeds: 3
train_on: false
