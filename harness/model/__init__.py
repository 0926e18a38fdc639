"""Kubernetes' rules, as pure functions of objects and a version."""
