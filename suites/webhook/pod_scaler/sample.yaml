apiVersion: v1
kind: Namespace
metadata: {name: ci, labels: {kube-harness.test/sample: scaled}}
---
apiVersion: v1
kind: Pod
metadata:
  name: hungry
  labels:
    created-by-ci: "true"
    ci.openshift.io/metadata.org: acme
    ci.openshift.io/metadata.repo: widget
    ci.openshift.io/metadata.branch: main
    ci.openshift.io/metadata.target: unit
    ci.openshift.io/metadata.step: run
spec:
  initContainers:
    - {name: fetch, image: registry.example/fetch, resources: {requests: {cpu: 100m, memory: 1Ki}}}
  containers:
    - {name: main, image: registry.example/build, resources: {requests: {cpu: "1", memory: 1Gi}}}
