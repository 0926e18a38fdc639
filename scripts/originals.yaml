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
  passed:
    - test_a_boost_raises_the_limit_of_a_container_that_requests_no_cpu
    - test_a_corrupt_cache_is_repaired_and_what_is_sound_in_it_is_used
    - test_a_file_that_cannot_be_parsed_costs_only_its_own_history
    - test_a_limit_raised_past_the_maximum_of_a_limit_range_is_refused
    - test_a_measured_pod_is_boosted_no_further_than_the_nodes_of_its_class_allow
    - test_a_pod_is_admitted_as_the_original_admits_it
    - test_a_pod_of_another_name_is_another_workload
    - test_a_removed_flag_makes_new_replicas_crash_loop_while_the_old_ones_serve
    - test_a_request_raised_past_a_quota_keeps_a_workload_from_making_pods
    - test_a_request_raised_past_the_room_on_a_node_preempts
    - test_an_outage_lets_pods_through_unscaled
    - test_by_default_a_generous_request_is_not_lowered
    - test_each_field_that_stops_at_tenfold_is_reported
    - test_eight_cores_get_a_priority_that_never_preempts
    - test_every_spelling_of_the_opt_out_is_understood
    - test_history_is_not_borrowed_from_a_workload_that_differs_in_one_part
    - test_nothing_but_cpu_and_memory_is_changed
    - test_only_pods_of_a_labelled_namespace_are_scaled
    - test_some_pods_are_drawn_to_be_measured_and_most_are_not
    - test_the_next_pod_of_a_workload_gets_what_the_last_one_used_and_that_one_is_untouched
    - test_the_replicas_serve_health_and_count_their_admissions
    - test_two_ready_replicas_run_the_expected_image_with_no_stale_flag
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
