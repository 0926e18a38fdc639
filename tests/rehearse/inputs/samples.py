WEB = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 2
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: main
          image: example.invalid/web:1
          resources:
            requests:
              cpu: 100m
"""
CPU = ("spec", "template", "spec", "containers", 0, "resources", "requests", "cpu")
IMAGE = (*CPU[:5], "image")

_TEMPLATE = WEB.replace("replicas: 2", "replicas: {{ .Values.replicas }}").partition("            requests")[
    0
]
CHART = {
    "chart/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n",
    "chart/values.yaml": "replicas: 3\nresources:\n  requests:\n    cpu: 100m\n",
    "chart/templates/web.yaml": _TEMPLATE + "            {{- toYaml .Values.resources | nindent 12 }}\n",
}
OVERLAY = {
    "base/web.yaml": WEB,
    "base/kustomization.yaml": "resources: [web.yaml]\n",
    "overlays/prod/kustomization.yaml": "resources: [../../base]\n",
}


def web(replicas=2, name="web"):
    return WEB.replace("replicas: 2", f"replicas: {replicas}").replace("name: web", f"name: {name}")


def config_map(name, value="a"):
    return f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n  value: {value}\n"


def depending(repository, version="1.0.0"):
    entry = f"dependencies:\n  - name: cache\n    version: {version}\n    repository: {repository}\n"
    return CHART | {"chart/Chart.yaml": CHART["chart/Chart.yaml"] + entry}


def cache_chart(folder, version="1.0.0"):
    return {
        f"{folder}/Chart.yaml": f"apiVersion: v2\nname: cache\nversion: {version}\n",
        f"{folder}/values.yaml": "size: 1\n",
        f"{folder}/templates/cache.yaml": web("{{ .Values.size }}", "cache"),
    }


def replicas(bundle):
    return {each.ref.name: each.spec["replicas"] for each in bundle.of("Deployment")}
