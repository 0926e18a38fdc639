# Resource: KEDA `ScaledObject`
# Played as: A HorizontalPodAutoscaler
# Left out: Scaling to zero
# Checked: Read only
resource: keda.sh/ScaledObject
operator: KEDA
let:
  paused: ${metadata.annotations['autoscaling.keda.sh/paused-replicas']}
  fewest: ${int(paused) if paused != null else default(spec.minReplicaCount, 0)}
  most: ${int(paused) if paused != null else default(spec.maxReplicaCount, 100)}
  usual: keda-hpa-${name}
assumes: >-
  ${'What KEDA can scale to zero is taken to be active, with at least one pod.'
  if fewest == 0 or spec.idleReplicaCount != null else null}
makes:
- apiVersion: autoscaling/v2
  kind: HorizontalPodAutoscaler
  metadata:
    name: ${default(spec.advanced.horizontalPodAutoscalerConfig.name, usual)}
  spec:
    minReplicas: ${max(fewest, 1)}
    maxReplicas: ${max(most, 1)}
    scaleTargetRef:
      apiVersion: ${default(spec.scaleTargetRef.apiVersion, 'apps/v1')}
      kind: ${default(spec.scaleTargetRef.kind, 'Deployment')}
      name: ${spec.scaleTargetRef.name}
