# Resource: Argo `Rollout`
# Played as: A Deployment, from `template` or `workloadRef`. A plain canary follows `maxSurge` and
#   `maxUnavailable`. Blue-green, and a canary with `trafficRouting`, need room for twice the pods; with
#   `dynamicStableScale`, for the largest step
# Left out: Analyses, pauses, aborts, `antiAffinity`
# Checked: Compared: commit 9f8d111d8
resource: argoproj.io/Rollout
operator: Argo Rollouts
let:
  referred: ${find('Deployment', spec.workloadRef.name) if spec.workloadRef.kind == 'Deployment' else null}
  template: ${referred.spec.template if spec.workloadRef else spec.template}
  canary: ${spec.strategy.canary}
  blueGreen: ${spec.strategy.blueGreen}
  # Traffic moves only once the new pods for it are all Ready, and no old pod goes before that.
  staged: ${blueGreen != null or canary.trafficRouting != null}
  floors: >-
    ${[default(each.spec.minReplicas, 1) for each in find('HorizontalPodAutoscaler')
    if each.spec.scaleTargetRef.kind == 'Rollout' and each.spec.scaleTargetRef.name == name]}
  pods: ${max(1, default(spec.replicas, floors[0], 1))}
  whole: ${default(canary.trafficRouting.maxTrafficWeight, 100)}
  weights:
  - 0
  - ${[step.setWeight for step in canary.steps]}
  - ${whole}
  least: ${min(pods, default(canary.minPodsPerReplicaSet, 0))}
  # With dynamicStableScale, the canary grows for a weight while the stable pods still serve the last one.
  peaks:
  - $for: i in range(len(weights) - 1)
    $if: canary.dynamicStableScale and weights[i] < whole
    pods: >-
      ${max(least, ceil(pods * weights[i + 1] / whole)) + max(least, ceil(pods * (whole - weights[i]) / whole))}
  - $for: step in canary.steps
    $if: step.setCanaryScale.replicas or step.setCanaryScale.weight
    pods: ${pods + (step.setCanaryScale.replicas or ceil(pods * step.setCanaryScale.weight / whole))}
  - $if: not canary.dynamicStableScale
    pods: ${2 * pods}
  peak: ${max([each.pods for each in peaks])}
  percent: ${max(1, 100 * (peak - pods) // pods)}%
when: ${template != null and (canary != null or blueGreen != null)}
takesOver: ${referred if referred.spec.replicas == 0 or spec.workloadRef.scaleDown in ['onsuccess', 'progressively'] else null}
scale: spec.replicas
assumes: Every analysis of a Rollout passes, and every pause is promoted.
notCovered: >-
  ${'antiAffinity' if default(canary, blueGreen).antiAffinity.requiredDuringSchedulingIgnoredDuringExecution != null
  else null}
inferred:
  $merge:
  - $for: each in owned
    $if: each.kind == 'ReplicaSet' and each.spec.replicas
    spec:
      selector:
        matchLabels: ${omit(each.spec.selector.matchLabels, 'rollouts-pod-template-hash')}
      template: ${each.spec.template}
  spec:
    replicas: ${sum([each.spec.replicas for each in owned if each.kind == 'ReplicaSet'])}
    strategy: {canary: {}}
makes:
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: ${name}-rollout
  spec:
    replicas: ${spec.replicas}
    selector: ${default(spec.selector, referred.spec.selector)}
    strategy:
      rollingUpdate:
        maxSurge: ${percent if staged else default(canary.maxSurge, '25%')}
        maxUnavailable: ${0 if staged else default(canary.maxUnavailable, '25%')}
    template:
      $merge:
      - ${template}
      metadata:
        labels:
          $merge:
          - ${canary.stableMetadata.labels}
          - ${blueGreen.activeMetadata.labels}
          rollouts-pod-template-hash: stand-in
        annotations:
          $if: staged
          kube-harness.test/surge: whole
advice:
- $if: blueGreen != null
  kind: rollout-stuck
  cause: A blue-green rollout keeps every old pod until all the new ones are Ready, so it needs twice the pods.
- $if: canary.trafficRouting != null and not canary.dynamicStableScale
  kind: rollout-stuck
  cause: With trafficRouting, a canary keeps every stable pod and ignores maxSurge, so it needs twice the pods.
  alternative: set spec.strategy.canary.dynamicStableScale to true, with small steps of setWeight
  patch: {spec: {strategy: {canary: {dynamicStableScale: true}}}}
- $if: canary.trafficRouting != null and canary.dynamicStableScale
  kind: rollout-stuck
  cause: The largest step of its canary needs ${peak} pods where it runs ${pods}.
  alternative: take smaller steps of setWeight
