# The table and the bar chart of a paper, from the default run:
#   cascade-bench report results/quick --view docs/examples/paper.yaml
datasets: [collegemsg-minutes]
series: [cascade, sprint]
labels:
  collegemsg-minutes: CollegeMsg
  "tgn:layers=2,width=50,time_width=50": Two-layer TGN
  fixed: Batch 900
  cascade: Cascade
  sprint: Sprint
