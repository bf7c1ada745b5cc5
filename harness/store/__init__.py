"""Every format that is stored, and where it lies."""
