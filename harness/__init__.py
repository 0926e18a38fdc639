"""Chaos and conformance tests for Kubernetes resource management."""
