# The rules by which every paper's claims are judged. papers.py describes the keys.

# One tolerance for each kind of quantity, so that none can be fitted to a claim.
quantities:
  speedup: {form: "{:.2f}×", tolerance: 0.2, relative: true, shown: 20%}
  large-speedup: {form: "{:.3g}×", tolerance: 0.2, relative: true, shown: 20%}
  size: {form: "{:,.0f}", tolerance: 0.2, relative: true, shown: 20%}
  share: {form: "{:.1%}", tolerance: 0.05, shown: 5 points}
  hits: {form: "{:.2f}", tolerance: 0.05, shown: "0.05"}
  ap: {form: "{:+.4f}", tolerance: 0.005, shown: "0.005"}
  order: {form: "{:+.2f}", tolerance: 0, shown: "0"}
  found: {form: "{:.0%}", tolerance: 0, shown: "0"}

# What a measure reads if the method changes nothing. A claim's direction is the side of this on which its figure lies.
# Measures that are not listed have no direction.
no_effect:
  epoch_speedup: {value: 1}
  early_stop_speedup: {value: 1}
  time_saved: {value: 0}
  saving: {value: 0}
  mean_batch: {value: 900}
  relative_loss: {value: 1, worse: above}
  test_ap_gap: {value: 0, worse: below}
  curve_gap: {value: 0, worse: below}

# Streams that share events with a paper's. They are shown before others, and reproduce nothing.
related:
  wikipedia-edges: wikipedia
  dgb-wikipedia: wikipedia
  dgb-reddit: reddit
  dgb-mooc: mooc
  askubuntu-a2q: askubuntu
# Those of them that have all the paper's events, and differ in their features alone.
same_events: [wikipedia-edges]
