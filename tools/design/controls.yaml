# cascade-bench run tools/design/controls.yaml --plugin tools/design/controls.py --name benchmark-controls --publish
entries: [copy, half-speed]
only: [wikipedia-tgn, wikipedia-jodie, email-dysat]
first_seed: 200
seeds: 4
train_on: false
