"""The tuned operations of a GPU: static shapes, and attention in Triton."""
