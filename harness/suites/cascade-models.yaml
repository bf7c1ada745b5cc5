description: The Cascade paper's five models on Wikipedia at its settings, with its figures beside ours. It takes 80 minutes on two cores.
crossing: first
protocol: tgl
lr: 0.0003
epochs: 100
datasets: [tgl-wikipedia]
strategies: [fixed, cascade]
controls: [matched]
comparisons:
  - &with_memory {models: ["apan:time=learned", "jodie:time=learned", "tgn:time=learned"]}
  # The paper's 100 epochs of these two would take three hours on a CPU.
  - &without_memory {models: [dysat, "tgat:time=learned"], epochs: 30}
  # The authors' later code. It joins the comparisons above, and needs no fixed batches of its own size.
  - {<<: *with_memory, strategies: &released ["cascade:variant=released"], controls: false}
  - {<<: *without_memory, strategies: *released, controls: false}
