"""Ways to get a cluster."""
