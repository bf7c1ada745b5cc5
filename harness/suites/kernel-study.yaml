description: The dominant kernels of knowledge-graph and spatio-temporal models. Needs the study extra and 12 MB of downloads.
studies:
  - workloads: [transe, transh, transr, transd, toruse]
    datasets: [fb13, wn18rr, fb15k-237]
  - workloads: [dcrnn, tgcn, gconvgru]
    datasets: [chickenpox, montevideo-bus]
