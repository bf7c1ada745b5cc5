"""How weights are scored: protocols, negatives, metrics and the evaluator."""
