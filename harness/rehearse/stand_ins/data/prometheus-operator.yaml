# Resource: `Prometheus`, `Alertmanager`
# Played as: A StatefulSet for each shard, with the reloaders at their default size
# Left out: The operator's flags; sharding by zone
# Checked: Compared: commit 6adcebc50 (0.93.0)
resource: monitoring.coreos.com/Prometheus
operator: the Prometheus operator
let:
  identity:
    app.kubernetes.io/name: prometheus
    app.kubernetes.io/instance: ${name}
    app.kubernetes.io/managed-by: prometheus-operator
    operator.prometheus.io/name: ${name}
    prometheus: ${name}
  confined: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
  reloader:
    requests: {cpu: 10m, memory: 50Mi}
    limits: {cpu: 10m, memory: 50Mi}
  volume: prometheus-${name}-db
  claimed: ${spec.storage.volumeClaimTemplate != null and spec.storage.emptyDir == null and spec.storage.ephemeral == null}
scale: spec.replicas
makes:
- $for: shard in range(max(1, default(spec.shards, 1)))
  apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    name: prometheus-${name}${'-shard-' if shard else ''}${shard or ''}
  spec:
    replicas: ${default(spec.replicas, 1)}
    serviceName: prometheus-operated
    podManagementPolicy: ${default(spec.podManagementPolicy, 'Parallel')}
    updateStrategy: ${spec.updateStrategy}
    selector:
      matchLabels: &selected
        $merge:
        - ${identity}
        operator.prometheus.io/shard: ${text(shard)}
    template:
      metadata:
        labels:
          $merge:
          - app.kubernetes.io/version: ${removeprefix(spec.version, 'v')}
          - ${spec.podMetadata.labels}
          - *selected
        annotations:
          $merge:
          - ${spec.podMetadata.annotations}
          # Selectors of targets and rules change only the configuration, which is reloaded.
          kube-harness.test/revision: >-
            ${digest(omit(spec, 'replicas', 'shards', 'alerting', 'externalLabels', 'remoteWrite', 'remoteRead',
            'scrapeInterval', 'evaluationInterval', 'ruleSelector', 'ruleNamespaceSelector', 'podMonitorSelector',
            'podMonitorNamespaceSelector', 'serviceMonitorSelector', 'serviceMonitorNamespaceSelector'))}
      spec:
        $merge:
        - initContainers:
          - {name: init-config-reloader, image: prometheus-config-reloader, resources: "${reloader}", securityContext: "${confined}"}
          containers:
          - {name: prometheus, image: "${default(spec.image, 'prometheus')}", resources: "${spec.resources}", securityContext: "${confined}"}
          - {name: config-reloader, image: prometheus-config-reloader, resources: "${reloader}", securityContext: "${confined}"}
          - {$if: spec.thanos != null, name: thanos-sidecar, image: thanos, resources: "${spec.thanos.resources}", securityContext: "${confined}"}
          volumes:
          - $if: not claimed
            name: ${volume}
            ephemeral: ${spec.storage.ephemeral if spec.storage.emptyDir == null else null}
            emptyDir: ${spec.storage.emptyDir}
        initContainers:
        - $for: each in spec.initContainers
          name: ${each.name}
          image: ${each.image}
          resources: ${each.resources}
          securityContext: ${each.securityContext}
          restartPolicy: ${each.restartPolicy}
        containers:
        - $for: each in spec.containers
          name: ${each.name}
          image: ${each.image}
          resources: ${each.resources}
          securityContext: ${each.securityContext}
        volumes: ${spec.volumes}
        securityContext: ${spec.securityContext}
        nodeSelector: ${spec.nodeSelector}
        affinity: ${spec.affinity}
        tolerations: ${spec.tolerations}
        priorityClassName: ${spec.priorityClassName}
        schedulerName: ${spec.schedulerName}
        hostNetwork: ${spec.hostNetwork}
        terminationGracePeriodSeconds: ${default(spec.terminationGracePeriodSeconds, 600)}
        topologySpreadConstraints:
        - $for: each in spec.topologySpreadConstraints
          $merge:
          - ${omit(each, 'additionalLabelSelectors')}
          - {$if: each.additionalLabelSelectors == 'OnResource', labelSelector: {matchLabels: "${identity}"}}
          - {$if: each.additionalLabelSelectors == 'OnShard', labelSelector: {matchLabels: *selected}}
    volumeClaimTemplates:
    - $if: claimed
      metadata:
        name: ${default(spec.storage.volumeClaimTemplate.metadata.name, volume)}
      spec:
        $merge:
        - ${spec.storage.volumeClaimTemplate.spec}
        - {$if: not spec.storage.volumeClaimTemplate.spec.accessModes, accessModes: [ReadWriteOnce]}
---
resource: monitoring.coreos.com/Alertmanager
operator: the Prometheus operator
let:
  identity:
    app.kubernetes.io/name: alertmanager
    app.kubernetes.io/instance: ${name}
    app.kubernetes.io/managed-by: prometheus-operator
    alertmanager: ${name}
  confined: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
  reloader:
    requests: {cpu: 10m, memory: 50Mi}
    limits: {cpu: 10m, memory: 50Mi}
  defaults: {requests: {memory: 200Mi}}
  volume: alertmanager-${name}-db
  claimed: ${spec.storage.volumeClaimTemplate != null and spec.storage.emptyDir == null and spec.storage.ephemeral == null}
scale: spec.replicas
makes:
- apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    name: alertmanager-${name}
  spec:
    replicas: ${default(spec.replicas, 1)}
    serviceName: alertmanager-operated
    podManagementPolicy: ${default(spec.podManagementPolicy, 'Parallel')}
    updateStrategy: ${spec.updateStrategy}
    selector:
      matchLabels: ${identity}
    template:
      metadata:
        labels:
          $merge:
          - app.kubernetes.io/version: ${removeprefix(spec.version, 'v')}
          - ${spec.podMetadata.labels}
          - ${identity}
        annotations:
          $merge:
          - ${spec.podMetadata.annotations}
          # Each pod's arguments list its peers, so new replicas restart the others too.
          kube-harness.test/revision: ${digest(omit(spec, 'alertmanagerConfigSelector', 'alertmanagerConfigNamespaceSelector'))}
      spec:
        $merge:
        - initContainers:
          - {name: init-config-reloader, image: prometheus-config-reloader, resources: "${reloader}", securityContext: "${confined}"}
          containers:
          - name: alertmanager
            image: ${default(spec.image, 'alertmanager')}
            resources: ${merge(defaults, spec.resources)}
            securityContext: ${confined}
          - {name: config-reloader, image: prometheus-config-reloader, resources: "${reloader}", securityContext: "${confined}"}
          volumes:
          - $if: not claimed
            name: ${volume}
            ephemeral: ${spec.storage.ephemeral if spec.storage.emptyDir == null else null}
            emptyDir: ${spec.storage.emptyDir}
        initContainers:
        - $for: each in spec.initContainers
          name: ${each.name}
          image: ${each.image}
          resources: ${each.resources}
          securityContext: ${each.securityContext}
          restartPolicy: ${each.restartPolicy}
        containers:
        - $for: each in spec.containers
          name: ${each.name}
          image: ${each.image}
          resources: ${each.resources}
          securityContext: ${each.securityContext}
        volumes: ${spec.volumes}
        securityContext: ${spec.securityContext}
        nodeSelector: ${spec.nodeSelector}
        affinity: ${spec.affinity}
        tolerations: ${spec.tolerations}
        priorityClassName: ${spec.priorityClassName}
        schedulerName: ${spec.schedulerName}
        hostNetwork: ${spec.hostNetwork}
        terminationGracePeriodSeconds: ${default(spec.terminationGracePeriodSeconds, 120)}
        topologySpreadConstraints: ${spec.topologySpreadConstraints}
    volumeClaimTemplates:
    - $if: claimed
      metadata:
        name: ${default(spec.storage.volumeClaimTemplate.metadata.name, volume)}
      spec:
        $merge:
        - ${spec.storage.volumeClaimTemplate.spec}
        - {$if: not spec.storage.volumeClaimTemplate.spec.accessModes, accessModes: [ReadWriteOnce]}
