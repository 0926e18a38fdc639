"""A pod-scaler compatible with OpenShift CI's. Ids such as PS-33 name rules in docs/pod-scaler-rules.md."""
