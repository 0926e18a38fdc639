"""Pages on which to find a workload and see what it uses."""
