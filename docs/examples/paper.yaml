# The table and the bar chart of a paper, from the published records:
#   cascade-bench report results/published --view docs/examples/paper.yaml
suites: [cpu, cpu-models]
datasets: [collegemsg, wikipedia-edges, askubuntu-a2q]
models: [apan, dysat, jodie, tgat, tgn]
series: [cascade, sprint]
labels:
  collegemsg: CollegeMsg
  wikipedia-edges: Wikipedia
  askubuntu-a2q: AskUbuntu
  apan: APAN
  dysat: DySAT
  jodie: JODIE
  tgat: TGAT
  tgn: TGN
  fixed: Batch 900
  cascade: Cascade
  sprint: Sprint
