"""The contract of a strategy, and how its parts are joined."""
