"""From paths to manifests that a control plane can take."""
