"""The standard benchmark: from records to scores, and the published scores that ship with the package."""
