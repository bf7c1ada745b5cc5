"""What only the maintainers run. None of it is installed with the package."""
