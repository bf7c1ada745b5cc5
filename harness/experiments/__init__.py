"""Sweeps: planning a suite's runs, launching them, and carrying each out."""
