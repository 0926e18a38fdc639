"""Kubernetes as plain JSON: transport, quantities, selectors and object builders."""
