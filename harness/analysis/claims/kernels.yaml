# What the kernel study states. papers.py describes the keys.
name: Kernel study
source: >-
  Anik, Indiana University, 2023. A CPU, TorchKGE's models, FB13 and FB15K. Shares are read off a chart, and savings
  are its estimates.

# The study's ranges span both its datasets, so either one can confirm or contradict them.
claims:
  - id: kernels-top-three
    text: its top three functions among ours
    published: [1]
    quantity: found
    measure: in_common
    family: knowledge graph
    datasets: [fb13, fb15k]
    models: [transe, transh, transd, transr, toruse]
    settled_by: cascade-bench run kernel-study
  - &kernel-share
    id: kernels-share-transe
    text: top three's share, TransE, H and D
    published: [0.36]
    up_to: 0.47
    quantity: share
    measure: top_share
    family: knowledge graph
    datasets: [fb13, fb15k]
    models: [transe, transh, transd]
    settled_by: cascade-bench run kernel-study
  - {<<: *kernel-share, id: kernels-share-transr, text: "top three's share, TransR", published: [0.45], up_to: 0.56, models: [transr]}
  - {<<: *kernel-share, id: kernels-share-toruse, text: "top three's share, TorusE", published: [0.43], up_to: 0.46, models: [toruse]}
  - <<: *kernel-share
    id: kernels-saving-graphs
    text: saving, knowledge graphs
    published: [0.5]
    up_to: 0.6
    measure: saving
    models: [transe]
  - id: kernels-saving-signals
    text: saving, spatio-temporal models
    published: [0.5]
    quantity: share
    measure: saving
    family: signal
    obstacle: its models are unknown
    settled_by: the study's own list of its spatio-temporal models

# The study's three functions for each model, each with the names that torch.profiler can give it. TorusE's third, the
# torus distance, is a Python function. Our rankings cannot list one, so it is not asked for.
top_three:
  transe: &translation [[EmbeddingBackward0], [DivBackward0], [LinalgVectorNormBackward0]]
  transh: *translation
  transd: *translation
  transr:
    - [BmmBackward0, MmBackward0, "aten::bmm", "aten::mm", "aten::matmul"]
    - [gradient accumulation]
    - [EmbeddingBackward0, "aten::embedding"]
  toruse: [[EmbeddingBackward0], [MinimumBackward0]]
