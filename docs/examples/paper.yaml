# The table and the bar chart of a paper, from the default run:
#   cascade-bench report results/quick --view docs/examples/paper.yaml
models: [tgn, apan]
series: [cascade, sprint]
labels:
  collegemsg-minutes: CollegeMsg
  apan: APAN
  tgn: TGN
  fixed: Batch 900
  cascade: Cascade
  sprint: Sprint
