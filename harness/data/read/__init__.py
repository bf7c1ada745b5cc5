"""Users' files and tables as streams."""
