# Given to the real controllers. observed.json holds what they made.
apiVersion: monitoring.coreos.com/v1
kind: Prometheus
metadata: {name: plain}
spec: {version: v3.5.0}
---
apiVersion: monitoring.coreos.com/v1
kind: Prometheus
metadata: {name: sharded}
spec:
  version: v3.5.0
  replicas: 2
  shards: 2
  podMetadata: {labels: {team: a, prometheus: overruled}}
  resources: {requests: {cpu: 20m, memory: 40Mi}}
  thanos: {resources: {requests: {cpu: 5m}}}
  containers:
  - {name: config-reloader, resources: {limits: {cpu: 30m}}}
  - {name: proxy, image: proxy, resources: {requests: {memory: 8Mi}}}
  topologySpreadConstraints:
  - {maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway, additionalLabelSelectors: OnResource}
---
apiVersion: monitoring.coreos.com/v1
kind: Alertmanager
metadata: {name: main}
spec: {version: v0.28.1, replicas: 3, resources: {requests: {cpu: 4m}}}
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: basic}
spec:
  replicas: 6
  selector: {matchLabels: {app: basic}}
  template:
    metadata: {labels: {app: basic}}
    spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 10m}}}]}
  strategy: {canary: {steps: [{setWeight: 50}]}}
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: no-surge}
spec:
  replicas: 4
  selector: {matchLabels: {app: no-surge}}
  template:
    metadata: {labels: {app: no-surge}}
    spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 10m}}}]}
  strategy: {canary: {maxSurge: 0, maxUnavailable: 2, stableMetadata: {labels: {role: stable}}}}
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: routed}
spec:
  replicas: 4
  selector: {matchLabels: {app: routed}}
  template:
    metadata: {labels: {app: routed}}
    spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 10m}}}]}
  strategy:
    canary:
      maxSurge: 1
      canaryService: routed-canary
      stableService: routed
      trafficRouting: {nginx: {stableIngress: routed}}
      scaleDownDelaySeconds: 1
      steps: [{setWeight: 25}, {setWeight: 50}]
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: dynamic}
spec:
  replicas: 6
  selector: {matchLabels: {app: dynamic}}
  template:
    metadata: {labels: {app: dynamic}}
    spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 10m}}}]}
  strategy:
    canary:
      canaryService: dynamic-canary
      stableService: dynamic
      trafficRouting: {nginx: {stableIngress: dynamic}}
      dynamicStableScale: true
      steps: [{setWeight: 16}, {setWeight: 33}, {setWeight: 50}, {setWeight: 66}, {setWeight: 83}, {setWeight: 100}]
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: leaping}
spec:
  replicas: 5
  selector: {matchLabels: {app: leaping}}
  template:
    metadata: {labels: {app: leaping}}
    spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 10m}}}]}
  strategy:
    canary:
      canaryService: leaping-canary
      stableService: leaping
      trafficRouting: {nginx: {stableIngress: leaping}}
      dynamicStableScale: true
      steps: [{setWeight: 20}, {pause: {duration: 1}}, {setWeight: 40}]
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: blue-green}
spec:
  replicas: 3
  selector: {matchLabels: {app: blue-green}}
  template:
    metadata: {labels: {app: blue-green}}
    spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 10m}}}]}
  strategy: {blueGreen: {activeService: blue-green, scaleDownDelaySeconds: 1}}
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: referring}
spec:
  replicas: 2
  workloadRef: {apiVersion: apps/v1, kind: Deployment, name: referring, scaleDown: onsuccess}
  strategy: {canary: {}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: referring}
spec:
  replicas: 1
  selector: {matchLabels: {app: referring}}
  template:
    metadata: {labels: {app: referring}}
    spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 15m}}}]}
