apiVersion: kube-harness.test/v1
kind: ConformanceReport
date: '2026-12-29T04:41:25Z'
harnessVersion: 0.1.0
cluster: {provider: sim, version: v1.34.3, simulated: true, profile: default}
result: partial
statistics: {passed: 4, failed: 0, broken: 0, inconclusive: 0, skipped: 1, notRun: 8}
reproduce: kube-harness run --cluster-provider=sim --cluster-version=1.34 --behaviour=EVI-1,EVI-25,PRI-13,PRI-3
areas:
- name: admission
  result: partial
  statistics: {passed: 0, failed: 0, broken: 0, inconclusive: 0, skipped: 0, notRun: 0}
  uncollectedFiles: [test_order.py]
- name: armada
  result: partial
  statistics: {passed: 0, failed: 0, broken: 0, inconclusive: 0, skipped: 0, notRun: 0}
  uncollectedFiles: [test_classes.py, test_fair_share.py, test_gangs.py, test_manual.py, test_urgency.py, test_victims.py]
- name: disruption
  result: partial
  statistics: {passed: 0, failed: 0, broken: 0, inconclusive: 0, skipped: 0, notRun: 0}
  uncollectedFiles: [test_budgets.py, test_eviction_api.py]
- name: eviction
  result: partial
  statistics: {passed: 2, failed: 0, broken: 0, inconclusive: 0, skipped: 1, notRun: 1}
  uncollectedFiles: [test_admission.py, test_disk_and_pids.py, test_memory_order.py, test_memory_pressure.py, test_storage_limits.py, test_taints.py, test_timing.py]
  tests:
  - name: test_qos.py::test_oom_scores_follow_qos_and_requests_down_to_the_least_that_the_node_can_set
    behaviours: [EVI-25]
    outcome: skipped
    reason: 'needs kubelet: the nodes are simulated, so there is no kubelet; use the kind or native provider'
  - name: test_qos.py::test_a_container_over_its_memory_limit_is_killed_and_restarted_in_the_same_pod
    behaviours: [EVI-26]
    outcome: notRun
    reason: it was not selected
  - name: test_qos.py::test_pod_level_resources_decide_the_qos_class_from_1_34
    behaviours: [EVI-1]
    outcome: passed
  - name: test_qos.py::test_qos_class_follows_from_cpu_and_memory_and_not_from_priority
    behaviours: [EVI-1]
    outcome: passed
- name: generated
  result: partial
  statistics: {passed: 0, failed: 0, broken: 0, inconclusive: 0, skipped: 0, notRun: 0}
  uncollectedFiles: [test_layouts.py]
- name: limitrange
  result: partial
  statistics: {passed: 0, failed: 0, broken: 0, inconclusive: 0, skipped: 0, notRun: 0}
  uncollectedFiles: [test_bounds.py, test_defaults.py]
- name: podscaler
  result: partial
  statistics: {passed: 0, failed: 0, broken: 0, inconclusive: 0, skipped: 0, notRun: 0}
  uncollectedFiles: [test_admission.py, test_consequences.py, test_deployment.py, test_loop.py, test_measured.py, test_recorded.py]
- name: preemption
  result: partial
  statistics: {passed: 0, failed: 0, broken: 0, inconclusive: 0, skipped: 0, notRun: 0}
  uncollectedFiles: [test_budgets.py, test_node_choice.py, test_sequence.py, test_victims.py, test_when.py]
- name: priority
  result: partial
  statistics: {passed: 2, failed: 0, broken: 0, inconclusive: 0, skipped: 0, notRun: 7}
  uncollectedFiles: [test_classes.py]
  tests:
  - name: test_pods.py::test_a_global_default_gives_its_value_and_name_to_pods_that_name_no_class
    behaviours: [PRI-8]
    outcome: notRun
    reason: it was not selected
  - name: test_pods.py::test_a_new_global_default_leaves_old_pods_at_zero_and_its_removal_changes_none
    behaviours: [PRI-9]
    outcome: notRun
    reason: it was not selected
  - name: test_pods.py::test_a_pod_cannot_choose_its_own_priority_or_policy_or_edit_them_later
    behaviours: [PRI-12]
    outcome: notRun
    reason: it was not selected
  - name: test_pods.py::test_a_pod_inherits_the_policy_of_its_class_which_defaults_to_preempting
    behaviours: [PRI-7]
    outcome: notRun
    reason: it was not selected
  - name: test_pods.py::test_a_pod_that_names_a_missing_class_is_refused
    behaviours: [PRI-11]
    outcome: notRun
    reason: it was not selected
  - name: test_pods.py::test_a_second_global_default_is_refused
    behaviours: [PRI-10]
    outcome: notRun
    reason: it was not selected
  - name: test_pods.py::test_with_no_class_and_no_default_the_priority_is_zero
    behaviours: [PRI-6]
    outcome: notRun
    reason: it was not selected
  - name: test_pods.py::test_admission_copies_the_value_of_the_named_class_into_the_pod
    behaviours: [PRI-3]
    outcome: passed
  - name: test_pods.py::test_the_system_classes_can_be_used_in_an_ordinary_namespace
    behaviours: [PRI-13]
    outcome: passed
- name: quota
  result: partial
  statistics: {passed: 0, failed: 0, broken: 0, inconclusive: 0, skipped: 0, notRun: 0}
  uncollectedFiles: [test_charging.py, test_refusals.py, test_scopes.py]
