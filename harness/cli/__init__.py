"""The `kube-harness` command: one module a subcommand."""
