"""One step a file. Each is found through the hook `kube_harness_steps`, as those of plugins are."""
