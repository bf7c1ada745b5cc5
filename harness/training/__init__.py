"""The one trainer, the ways to execute its step, its clock, and the check of plugins."""
