"""The throwaway cluster: loading it, playing its kubelets, and knowing when it has settled."""
