description: The published comparison, with tuned rates and controls. About 80 minutes on two cores.
device: cpu
seeds: 5
tune: true
equal_time: true
evals_per_epoch: 2
strategies: [fixed, cascade]
comparisons:
  - {datasets: [collegemsg], models: [tgn], epochs: 100, patience: 5, tune_epochs: 6}
  # JODIE's grid is a step higher: on the default one, both strategies chose the highest rate.
  - {datasets: [collegemsg], models: [jodie], lr_grid: &higher [0.001, 0.003, 0.01, 0.03], epochs: 100, patience: 10, tune_epochs: 6}
  - {datasets: [wikipedia-edges], models: [tgn], epochs: 5, tune_epochs: 2}
  - {datasets: [wikipedia-edges], models: [jodie], lr_grid: *higher, epochs: 5, tune_epochs: 2}
  - {datasets: [askubuntu-a2q], models: [tgn], epochs: 3, tune_epochs: 1, controls: [matched, best]}
  - {datasets: [askubuntu-a2q], models: [jodie], lr_grid: *higher, epochs: 3, tune_epochs: 1, controls: [matched, best]}
  - datasets: [collegemsg]
    models: ["tgn:layers=2"]
    strategies: ["fixed:size=200", "fixed:size=200+orca"]
    epochs: 6
    tune_epochs: 2
    evals_per_epoch: 1
    controls: false
