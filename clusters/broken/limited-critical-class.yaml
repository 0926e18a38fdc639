version: 1
description: The class system-cluster-critical is refused wherever no quota covers it.
extends: default
mustFail: [PRI-13, PRE-6]
apiServer:
  admission:
    ResourceQuota:
      apiVersion: apiserver.config.k8s.io/v1
      kind: ResourceQuotaConfiguration
      limitedResources:
        - resource: pods
          matchScopes:
            - {scopeName: PriorityClass, operator: In, values: [system-cluster-critical]}
