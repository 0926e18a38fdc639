# The bundled pod-scaler, written as a team would write its own webhook.
apiVersion: v1
kind: Service
metadata: {name: scaler, namespace: scaler-system}
spec:
  selector: {app: scaler}
  ports: [{port: 443, targetPort: 8443}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: scaler, namespace: scaler-system}
spec:
  selector: {matchLabels: {app: scaler}}
  template:
    metadata: {labels: {app: scaler}}
    spec:
      containers:
        - name: scaler
          image: kube-harness.test/pod-scaler
          args: [--mode=consumer.admission, --bind-address=0.0.0.0, --port=8443, --serving-cert-dir=/certs, --cache-dir=/cache]
          readinessProbe: {httpGet: {path: /healthz/ready, port: 8081}, periodSeconds: 1}
          volumeMounts: [{name: certs, mountPath: /certs}, {name: cache, mountPath: /cache}]
      volumes: [{name: certs, secret: {secretName: scaler-tls}}, {name: cache, emptyDir: {}}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: scaler.kube-harness.test}
webhooks:
  - name: scaler.kube-harness.test
    clientConfig: {service: {namespace: scaler-system, name: scaler, path: /pods}}
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
    namespaceSelector: {matchLabels: {kube-harness.test/sample: scaled}}
    failurePolicy: Ignore
    admissionReviewVersions: [v1]
    sideEffects: None
