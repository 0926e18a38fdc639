"""The producer: usage goes from Prometheus into the cache."""
