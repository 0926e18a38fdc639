"""The processes that stay with a cluster: its supervisor, and each native node's init.

They use the standard library and relative imports alone. So they start in milliseconds, and take next to
nothing from a node's memory.
"""
