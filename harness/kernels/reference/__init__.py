"""Each operation in plain torch. It defines what the tuned ones must compute."""
