description: The Cascade paper's five models on Wikipedia at its settings, with its figures beside ours. It takes an hour on two cores.
crossing: first
protocol: tgl
lr: 0.0003
epochs: 100
datasets: [tgl-wikipedia]
strategies: [fixed, cascade]
controls: [matched]
comparisons:
  - {models: ["apan:time=learned", "jodie:time=learned", "tgn:time=learned"]}
  # The paper's 100 epochs of these two would take over an hour and a half on two cores.
  - {models: [dysat, "tgat:time=learned"], epochs: &fewer 40}
  # The authors' later code, with the first Max_r that it has for each model on Wikipedia. JODIE and DySAT have none
  # there, and get TGN's. These runs join the comparisons above.
  - &released {models: ["jodie:time=learned", "tgn:time=learned"], strategies: ["cascade:variant=released"], controls: false}
  - {<<: *released, models: ["apan:time=learned"], strategies: ["cascade:variant=released,max_r=200"]}
  - {<<: *released, models: [dysat], epochs: *fewer}
  - {<<: *released, models: ["tgat:time=learned"], strategies: ["cascade:variant=released,max_r=175"], epochs: *fewer}
