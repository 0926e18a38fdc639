# Resource: CloudNativePG `Cluster`
# Played as: A StatefulSet, and one budget that lets one instance go at a time and never the last. That is the
#   effect of its two budgets and the switchover
# Left out: Role labels, plugins' sidecars, bootstrap Jobs, poolers
# Checked: Read only
resource: postgresql.cnpg.io/Cluster
operator: CloudNativePG
let:
  instances: ${default(spec.instances, 1)}
  identity:
    cnpg.io/cluster: ${name}
    cnpg.io/podRole: instance
  confined: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
  apart:
    labelSelector:
      matchLabels: ${identity}
    topologyKey: ${default(spec.affinity.topologyKey, 'kubernetes.io/hostname')}
  repels: ${spec.affinity.enablePodAntiAffinity != false and default(spec.affinity.podAntiAffinityType, 'preferred')}
  maintained: ${spec.nodeMaintenanceWindow.inProgress and spec.nodeMaintenanceWindow.reusePVC != false}
  hibernated: ${metadata.annotations['cnpg.io/hibernation'] == 'on'}
  disks:
  - {name: pgdata, storage: "${spec.storage}"}
  - {$if: spec.walStorage, name: pg-wal, storage: "${spec.walStorage}"}
  - {$for: each in spec.tablespaces, name: "tbs-${digest(each.name)}", storage: "${each.storage}"}
scale: spec.instances
unplayedLabels: [cnpg.io/instanceRole, cnpg.io/instanceName, role]
inferred:
  spec:
    instances: ${len([each for each in owned if each.kind == 'Pod' and each.metadata.labels['cnpg.io/podRole'] == 'instance'])}
    enablePDB: ${'PodDisruptionBudget' in [each.kind for each in owned]}
assumes: A CloudNativePG primary switches over to a Ready replica before its node is drained.
makes:
- apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    name: ${name}-cnpg
  spec:
    replicas: ${0 if hibernated else instances}
    serviceName: ${name}-any
    podManagementPolicy: Parallel
    selector:
      matchLabels: ${identity}
    template:
      metadata:
        labels:
          $merge:
          - app.kubernetes.io/name: postgresql
            app.kubernetes.io/instance: ${name}
            app.kubernetes.io/component: database
            app.kubernetes.io/managed-by: cloudnative-pg
          - ${spec.inheritedMetadata.labels}
          - ${identity}
        annotations:
          $merge:
          - ${spec.inheritedMetadata.annotations}
          kube-harness.test/revision: ${digest(spec.imageCatalogRef, spec.postgresql, spec.env, spec.envFrom, spec.plugins)}
      spec:
        initContainers:
        - {name: bootstrap-controller, image: cloudnative-pg, resources: "${spec.resources}", securityContext: "${confined}"}
        containers:
        - {name: postgres, image: "${default(spec.imageName, 'postgresql')}", resources: "${spec.resources}", securityContext: "${confined}"}
        priorityClassName: ${spec.priorityClassName}
        schedulerName: ${spec.schedulerName}
        terminationGracePeriodSeconds: ${default(spec.stopDelay, 1800)}
        nodeSelector: ${spec.affinity.nodeSelector}
        tolerations: ${spec.affinity.tolerations}
        topologySpreadConstraints: ${spec.topologySpreadConstraints}
        affinity:
          nodeAffinity: ${spec.affinity.nodeAffinity}
          podAffinity: ${spec.affinity.additionalPodAffinity}
          podAntiAffinity:
            $merge:
            - $if: repels == 'required'
              requiredDuringSchedulingIgnoredDuringExecution: ["${apart}"]
            - $if: repels == 'preferred'
              preferredDuringSchedulingIgnoredDuringExecution: [{weight: 100, podAffinityTerm: "${apart}"}]
            - ${spec.affinity.additionalPodAntiAffinity}
    volumeClaimTemplates:
    - $for: disk in disks
      metadata:
        name: ${disk.name}
      spec:
        accessModes: ${disk.storage.pvcTemplate.accessModes or ['ReadWriteOnce']}
        storageClassName: ${default(disk.storage.storageClass, disk.storage.pvcTemplate.storageClassName)}
        resources:
          requests:
            storage: ${default(disk.storage.size, disk.storage.pvcTemplate.resources.requests.storage, '1Gi')}
# The operator keeps one budget over the primary, and one that spares all replicas but one. With the
# switchover, they let one instance go at a time, and never the last.
- $if: spec.enablePDB != false and not hibernated and not (maintained and instances == 1)
  apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    name: ${name}-primary
  spec:
    minAvailable: ${1 if maintained else max(1, instances - 1)}
    selector:
      matchLabels: ${identity}
advice:
- $if: instances == 1 and spec.enablePDB != false
  kind: drain-blocked
  cause: CloudNativePG guards the primary with that budget, and a single instance has no replica to switch to.
  fix: set spec.instances to 2 or more, or set spec.enablePDB to false and accept the downtime
  patch: {spec: {instances: 2}}
- $if: repels == 'required'
  kind: unschedulable
  cause: spec.affinity.podAntiAffinityType is required, so no two instances share a ${apart.topologyKey}.
