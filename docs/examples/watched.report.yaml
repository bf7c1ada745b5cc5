# What the report shows for watched.py. `run` copies this file into the manifest, and trains nothing again if only
# this file has changed. harness/analysis/plugin_reports.py and harness/analysis/claims/papers.py define every key.
styles:
  watched: {colour: "#117733", line: dashed, marker: P}

# The first figure follows training. The second draws one number of each run against the option `size`.
figures:
  training_loss: {metric: loss, label: mean training loss}
  loss_by_size: {metric: last_loss, options: [size], x_label: events per step}

undrawn: [size]

# The figures of your own paper, for the table of claims. On other data or settings, a claim stays open.
paper:
  name: Watched
  source: The citation, and the paper's conditions in a sentence.
  claims:
    - id: watched-speedup
      text: epoch speedup of TGN on Wikipedia
      published: [1.5]
      quantity: speedup  # chooses the tolerance: speedup, size, share, hits or ap
      measure: epoch_speedup  # or relative_loss, mean_batch, test_ap_gap, or metric with the key `metric`
      strategies: [{name: watched, parts: {watched: {size: 2000}}}]
      against: {name: fixed, parts: {fixed: {size: 900}}}
      setup: {gpu: A100, settings: {epochs: 50}}
      datasets: [wikipedia]
      models: [tgn]
