version: 1
description: GKE's guard on the system classes, as in Kubernetes' cluster/gce/gci/configure-helper.sh.
extends: default
apiServer:
  admission:
    ResourceQuota:
      apiVersion: apiserver.config.k8s.io/v1
      kind: ResourceQuotaConfiguration
      limitedResources:
        - resource: pods
          matchScopes:
            - {scopeName: PriorityClass, operator: In, values: [system-node-critical, system-cluster-critical]}
