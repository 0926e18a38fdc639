version: 1
description: Somebody else's cluster, which enforces restricted Pod Security in every namespace.
extends: default
nodes: {$patch: replace, worker: {count: 2}}
apiServer:
  admission:
    PodSecurity:
      apiVersion: pod-security.admission.config.k8s.io/v1
      kind: PodSecurityConfiguration
      defaults: {enforce: restricted}
