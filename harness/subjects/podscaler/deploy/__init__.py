"""Putting a pod-scaler, and a Prometheus to feed it, beside a cluster."""
