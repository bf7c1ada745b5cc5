# What the kernel study states. harness/analysis/claims.py describes the keys.
paper:
  name: Kernel study
  source: >-
    Anik, Indiana University, 2023. A CPU, TorchKGE's models, FB13 and FB15K. Shares are read off a chart, and savings
    are its estimates.
  hardware: CPU
  definitions:
    # The study's ranges span both its datasets, so either dataset can confirm or contradict them.
    - &fb13 {suite: kernel-study, datasets: [fb13]}
    - &share {<<: *fb13, column: top_three_share, tolerance: 0.05}
    - &saving {<<: *fb13, column: saving, tolerance: 0.05}
  claims:
    - <<: *fb13
      id: kernels-top-three
      text: its top three functions among ours
      published: 1
      tolerance: 0
      column: top_three_in_common
      models: [transe, transh, transd, transr, toruse]
      functions:
        transe: &translation [[EmbeddingBackward0], [DivBackward0], [LinalgVectorNormBackward0]]
        transh: *translation
        transd: *translation
        transr:
          - [BmmBackward0, MmBackward0, "aten::bmm", "aten::mm", "aten::matmul"]
          - [gradient accumulation]
          - [EmbeddingBackward0, "aten::embedding"]
        # TorusE's third function, the torus distance, is Python code, which our rankings cannot list.
        toruse: [[EmbeddingBackward0], [MinimumBackward0]]
    - <<: *share
      id: kernels-share-transe
      text: top three's share, TransE, H and D
      published: 0.36
      up_to: 0.47
      models: [transe, transh, transd]
    - {<<: *share, id: kernels-share-transr, text: "top three's share, TransR", published: 0.45, up_to: 0.56, models: [transr]}
    - {<<: *share, id: kernels-share-toruse, text: "top three's share, TorusE", published: 0.43, up_to: 0.46, models: [toruse]}
    - {<<: *saving, id: kernels-saving-graphs, text: "saving, knowledge graphs", published: 0.5, up_to: 0.6, models: [transe]}
    # The study does not name its spatio-temporal models.
    - <<: *saving
      id: kernels-saving-signals
      text: saving, spatio-temporal models
      published: 0.5
      datasets: [chickenpox, montevideo-bus]
      models: [gconvgru]
      differs: [models]
