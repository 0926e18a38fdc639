# Resource: Strimzi `Kafka`, `KafkaNodePool`
# Played as: A StatefulSet for each pool, one budget over all, and the entity operator, Cruise Control and
#   exporter. With the Drain Cleaner's webhook in the input, `maxUnavailable: 0` counts as 1
# Left out: Clusters with ZooKeeper or no pool; rack awareness
# Checked: Read only
resource: kafka.strimzi.io/KafkaNodePool
operator: Strimzi
let:
  # Pod Security is a setting of the operator, which is taken to suit the namespace.
  confined: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
  cluster: ${metadata.labels['strimzi.io/cluster']}
  kafka: ${find('Kafka', cluster).spec.kafka if cluster else null}
  # What a pool leaves unset comes from its Kafka.
  pod: ${default(spec.template.pod, kafka.template.pod)}
  resources: ${default(spec.resources, kafka.resources)}
  disks: ${spec.storage.volumes if spec.storage.type == 'jbod' else [spec.storage]}
  identity:
    strimzi.io/cluster: ${cluster}
    strimzi.io/kind: Kafka
    strimzi.io/name: ${cluster or ''}-kafka
    strimzi.io/pool-name: ${name}
when: ${cluster != null}
scale: spec.replicas
unplayedLabels: [strimzi.io/pod-name]
makes:
- apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    name: ${cluster}-${name}
  spec:
    replicas: ${spec.replicas}
    serviceName: ${cluster}-kafka-brokers
    podManagementPolicy: Parallel
    selector:
      matchLabels: ${identity}
    template:
      metadata:
        labels:
          $merge:
          - ${pod.metadata.labels}
          - ${identity}
          app.kubernetes.io/name: kafka
          app.kubernetes.io/instance: ${cluster}
          app.kubernetes.io/managed-by: strimzi-cluster-operator
          strimzi.io/component-type: kafka
          strimzi.io/broker-role: ${text('broker' in spec.roles)}
          strimzi.io/controller-role: ${text('controller' in spec.roles)}
        annotations:
          $merge:
          - ${pod.metadata.annotations}
          kube-harness.test/revision: ${digest(omit(spec, 'replicas'), omit(kafka, 'replicas', 'template'))}
      spec:
        containers:
        - {name: kafka, image: "${default(kafka.image, 'kafka')}", resources: "${resources}", securityContext: "${confined}"}
        affinity: ${pod.affinity}
        tolerations: ${pod.tolerations}
        topologySpreadConstraints: ${pod.topologySpreadConstraints}
        priorityClassName: ${pod.priorityClassName}
        schedulerName: ${pod.schedulerName}
        terminationGracePeriodSeconds: ${pod.terminationGracePeriodSeconds}
        volumes:
        - $for: disk in disks
          $if: disk.type == 'ephemeral'
          name: data-${default(disk.id, 0)}
          emptyDir:
            sizeLimit: ${disk.sizeLimit}
    volumeClaimTemplates:
    - $for: disk in disks
      $if: disk.type == 'persistent-claim'
      metadata:
        name: data-${default(disk.id, 0)}
      spec:
        accessModes: [ReadWriteOnce]
        storageClassName: ${disk['class']}
        resources:
          requests:
            storage: ${disk.size}
---
resource: kafka.strimzi.io/Kafka
operator: Strimzi
let:
  confined: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
  pools: ${[each for each in find('KafkaNodePool') if each.metadata.labels['strimzi.io/cluster'] == name]}
  written: ${default(spec.kafka.template.podDisruptionBudget.maxUnavailable, 1)}
  # The Drain Cleaner moves the pods itself, one at a time, where the budget allows no eviction.
  cleaned: ${written == 0 and find('ValidatingWebhookConfiguration', 'strimzi-drain-cleaner') != null}
  identity:
    strimzi.io/cluster: ${name}
    strimzi.io/kind: Kafka
  entity: ${spec.entityOperator}
  helpers:
  - $if: entity.topicOperator != null or entity.userOperator != null
    name: entity-operator
    pod: ${entity.template.pod}
    containers:
    - {$if: entity.topicOperator != null, name: topic-operator, image: operator, resources: "${entity.topicOperator.resources}", securityContext: "${confined}"}
    - {$if: entity.userOperator != null, name: user-operator, image: operator, resources: "${entity.userOperator.resources}", securityContext: "${confined}"}
  - $if: spec.cruiseControl != null
    name: cruise-control
    pod: ${spec.cruiseControl.template.pod}
    containers: [{name: cruise-control, image: kafka, resources: "${spec.cruiseControl.resources}", securityContext: "${confined}"}]
  - $if: spec.kafkaExporter != null
    name: kafka-exporter
    pod: ${spec.kafkaExporter.template.pod}
    containers: [{name: kafka-exporter, image: kafka, resources: "${spec.kafkaExporter.resources}", securityContext: "${confined}"}]
when: ${len(pools) > 0 and spec.zookeeper == null}
makes:
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    name: ${name}-kafka
  spec:
    minAvailable: ${max(0, sum([default(each.spec.replicas, 1) for each in pools]) - (1 if cleaned else written))}
    selector:
      matchLabels:
        $merge: ["${identity}"]
        strimzi.io/name: ${name}-kafka
- $for: helper in helpers
  apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: ${name}-${helper.name}
  spec:
    replicas: 1
    strategy:
      type: ${'Recreate' if helper.name == 'entity-operator' else 'RollingUpdate'}
    selector:
      matchLabels: &selected
        $merge: ["${identity}"]
        strimzi.io/name: ${name}-${helper.name}
    template:
      metadata:
        labels:
          $merge: ["${helper.pod.metadata.labels}", *selected]
        annotations: ${helper.pod.metadata.annotations}
      spec:
        containers: ${helper.containers}
        affinity: ${helper.pod.affinity}
        tolerations: ${helper.pod.tolerations}
        priorityClassName: ${helper.pod.priorityClassName}
advice:
- $if: written == 0 and not cleaned
  kind: drain-blocked
  cause: Strimzi makes that budget from maxUnavailable 0, which works only with its Drain Cleaner, and the input has none.
  fix: set spec.kafka.template.podDisruptionBudget.maxUnavailable of Kafka ${name} to 1, or add the Drain Cleaner's webhook to the input
  patch: {spec: {kafka: {template: {podDisruptionBudget: {maxUnavailable: 1}}}}}
