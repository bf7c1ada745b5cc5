"""Using a trained model: which run, its predictions, and a probe of its embeddings."""
