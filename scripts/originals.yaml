# The tests that were seen to pass against the program that a subject's suite is about, by prefix of id.
# A test that is not listed counts as shown on our stand-in only. CI has no original, and checks only the names.
AR:
  original: armadaproject/armada at 207cc9e
  passed:
    - test_a_gang_starts_only_when_all_its_members_have_come_and_fit
    - test_a_job_file_can_be_submitted_preempted_and_watched_from_the_command_line
    - test_a_job_that_names_no_class_gets_the_default_and_cannot_be_preempted
    - test_a_job_whose_node_is_lost_fails_and_is_not_run_again
    - test_a_manual_preemption_names_the_user_and_the_reason
    - test_a_newcomer_gets_its_share_and_no_more_jobs_stop_than_it_needs
    - test_a_queue_at_its_share_loses_nothing
    - test_a_queue_over_its_share_keeps_its_non_preemptible_jobs
    - test_a_share_that_one_queue_leaves_is_split_among_the_others_by_weight
    - test_a_victim_has_time_to_save_a_checkpoint_from_which_a_new_job_resumes
    - test_an_eviction_by_the_kubelet_is_a_failure_and_not_a_preemption
    - test_an_unknown_class_refuses_the_whole_request
    - test_an_urgent_job_stops_one_preemptible_job_and_is_named_as_the_reason
    - test_an_urgent_job_waits_behind_a_non_preemptible_one
    - test_armada_chooses_the_node_of_a_jobs_one_bare_pod
    - test_displacement_by_a_kubernetes_pod_is_a_failure_and_not_a_preemption
    - test_fair_share_stops_a_whole_gang_for_one_members_room
    - test_preempting_one_member_by_hand_stops_the_whole_gang
    - test_preempting_takes_the_preempt_permission_on_the_queue
    - test_the_override_decides_the_pods_kubernetes_class
    - test_the_priority_field_orders_a_queue_can_be_changed_and_never_preempts
    - test_the_victim_is_the_last_job_of_the_queue_over_its_share
    - test_urgency_on_one_node_stops_a_gangs_member_on_another
    - test_urgent_jobs_that_take_a_node_together_are_all_named
PS:
  original: openshift/ci-tools at 52352cd
  passed: []
WH:
  original: the Vertical Pod Autoscaler, kubernetes/autoscaler at 55c37cd
  passed:
    - test_a_second_admission_changes_nothing_more
    - test_fields_that_the_webhook_does_not_know_are_kept
    - test_no_request_ends_above_its_limit
    - test_a_request_raised_past_a_quota_is_fitted_to_it_or_refused_in_its_name
    - test_a_request_raised_past_a_limit_range_is_fitted_to_it_or_refused_in_its_name
    - test_an_outage_behaves_as_the_failure_policy_says
    - test_the_webhook_does_not_lock_out_its_own_pods
