"""A strategy's batches in a training loop of the user's own. Nothing here imports the trainer."""
