# What the report shows for watched.py. `run` copies this file into the manifest, and trains nothing again if only
# this file has changed. harness/analysis/plugin_reports.py and harness/analysis/claims.py define every key.
styles:
  watched: {colour: "#117733", line: dashed, marker: P}

# The first figure follows training. The second draws one number of each run against the option `size`.
figures:
  training_loss: {metric: loss, label: mean training loss}
  loss_by_size: {metric: last_loss, options: [size], x_label: events per step}

undrawn: [size]

# The figures of your own paper. The report of the suite that a claim names puts them in its table of claims.
paper:
  name: Watched
  source: The citation, and the paper's conditions in a sentence.
  hardware: A100  # a time from another device leaves its claim open
  claims:
    - id: watched-speedup
      text: epoch speedup of TGN on Wikipedia
      published: 1.5
      tolerance: 0.2
      relative: true  # the tolerance is 20% of the published figure
      suite: watched.yaml  # your suite with the paper's settings, which spells the next four keys in the same way
      datasets: [wikipedia]
      models: [tgn]
      series: watched:size=2000
      against: fixed
      column: epoch_speedup  # or relative_loss, mean_batch, test_ap, or one of your metrics, such as metric.last_loss
