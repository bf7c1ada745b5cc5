"""From a suite to the runs that it needs."""
