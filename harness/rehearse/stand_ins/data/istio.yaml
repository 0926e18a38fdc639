# Resource: Istio's injection
# Played as: `istio-proxy` and `istio-init`, where the namespace's or pod's labels ask for them, sized by the
#   `sidecar.istio.io/proxy*` annotations or the defaults
# Left out: Sizes set for the whole mesh; the proxy's volumes; ambient mode
# Checked: Read only
injector: Istio
let:
  labels: ${namespace.metadata.labels}
  label: ${metadata.labels['sidecar.istio.io/inject']}
  # The webhook's selectors, which see labels only.
  called: >-
    ${labels['istio-injection'] == 'enabled' or labels['istio-injection'] == null and
    (labels['istio.io/rev'] != null or label == 'true' or metadata.labels['istio.io/rev'] != null)}
  refused: ${default(label, metadata.annotations['sidecar.istio.io/inject'], 'true') not in ['true', 'y', 'yes', 'on', '']}
  own: ${[each for each in merge(spec.containers, spec.initContainers) if each.name == 'istio-proxy'][0] if called else null}
  asked:
    requests:
      cpu: ${metadata.annotations['sidecar.istio.io/proxyCPU']}
      memory: ${metadata.annotations['sidecar.istio.io/proxyMemory']}
    limits:
      cpu: ${metadata.annotations['sidecar.istio.io/proxyCPULimit']}
      memory: ${metadata.annotations['sidecar.istio.io/proxyMemoryLimit']}
  # As with Istio's CNI plugin. Without it, the init container is refused wherever Pod Security is enforced.
  confined: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
  defaults:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {cpu: 2000m, memory: 1024Mi}
  # Any one annotation drops all four defaults.
  resources: ${asked if asked.requests or asked.limits else defaults}
when: >-
  ${called and not refused and not spec.hostNetwork and (own == null or own.image == 'auto') and
  namespace.metadata.name not in ['kube-system', 'kube-public', 'kube-node-lease', 'local-path-storage']}
assumes: Istio's proxy has its default size, unless a pod's annotations say otherwise.
patch:
  metadata:
    labels:
      security.istio.io/tlsMode: ${default(metadata.labels['security.istio.io/tlsMode'], 'istio')}
  spec:
    initContainers:
    - $if: metadata.annotations['inject.istio.io/templates'] != 'gateway'
      name: istio-init
      image: proxyv2
      resources: ${resources}
      securityContext: ${confined}
    containers:
    - {name: istio-proxy, image: proxyv2, resources: "${merge(resources, own.resources)}", securityContext: "${confined}"}
advice:
- $for: kind in ['create-refused', 'unschedulable', 'rollout-stuck']
  kind: ${kind}
  cause: >-
    Each pod includes the containers istio-proxy and istio-init, which Istio injects. The pod annotations
    sidecar.istio.io/proxyCPU, proxyMemory, proxyCPULimit and proxyMemoryLimit set their size.
