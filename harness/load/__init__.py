"""Load, made by Locust in child processes."""
