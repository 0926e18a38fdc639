groups:
  - name: pod-scaler
    rules:
      - alert: pod-scaler-admission-resource-warning
        # A series is born at 1, which increase() does not see. The second half catches that first warning.
        expr: |
          sum by (workload_name, workload_type, configured_amount, determined_amount, resource_type) (
            increase(pod_scaler_admission_high_determined_resource{workload_type!~"build|undefined"}[5m]) > 0
            or
            (
              pod_scaler_admission_high_determined_resource{workload_type!~"build|undefined"}
              unless last_over_time(pod_scaler_admission_high_determined_resource[1h] offset 5m)
            )
          )
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.workload_name }} asks for {{ $labels.configured_amount }} of {{ $labels.resource_type }},
            and needs {{ $labels.determined_amount }}. It is given only ten times what it asks for.
