apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: lanekeeper
spec:
  groups:
  # Here namespace is the Rollout's.
  - name: lanekeeper-rollouts
    rules:
    - alert: LanekeeperAbortWaitsForStable
      expr: |
        min by (namespace, rollout) (lanekeeper_rollout_blocked_since_timestamp_seconds{reason="AwaitingStablePods"})
      labels:
        severity: critical
      annotations:
        summary: Rollout {{ $labels.namespace }}/{{ $labels.rollout }} is leaving its canary, but stable lacks the pods to take the traffic.
        runbook: docs/runbook.md#an-abort-waits-for-stable

    - alert: LanekeeperRoutingFails
      expr: |
        time() - min by (namespace, rollout, reason) (
          lanekeeper_rollout_blocked_since_timestamp_seconds{reason=~"RoutingFailed|Rejected"}
        ) > 5 * 60
      labels:
        severity: warning
      annotations:
        summary: Routing of Rollout {{ $labels.namespace }}/{{ $labels.rollout }} has failed for over 5 minutes ({{ $labels.reason }}).
        runbook: docs/runbook.md#routing-fails

    # Twice the default --hold-limit. It takes every reason that the two rules above leave.
    - alert: LanekeeperRolloutHeld
      expr: |
        time() - min by (namespace, rollout, reason) (
          lanekeeper_rollout_blocked_since_timestamp_seconds{reason!~"RoutingFailed|Rejected|AwaitingStablePods"}
        ) > 10 * 60
      labels:
        severity: warning
      annotations:
        summary: Rollout {{ $labels.namespace }}/{{ $labels.rollout }} has been held for over 10 minutes ({{ $labels.reason }}).
        runbook: docs/runbook.md#a-rollout-is-held

    # The gauge keeps its value until the next abort, so only a new value counts.
    - alert: LanekeeperAbortWasSlow
      expr: |
        max by (namespace, rollout) (
          lanekeeper_last_abort_duration_seconds > 30
          unless lanekeeper_last_abort_duration_seconds == lanekeeper_last_abort_duration_seconds offset 15m
        )
      labels:
        severity: warning
      annotations:
        summary: The abort of Rollout {{ $labels.namespace }}/{{ $labels.rollout }} took {{ $value | humanizeDuration }}.
        runbook: docs/runbook.md#an-abort-waits-for-stable

  # Here namespace is the controller's.
  - name: lanekeeper-plugin
    rules:
    # Only the leader runs the plugin, so one pod that answers is enough.
    - alert: LanekeeperDown
      expr: |
        max by (namespace) (up{job="lanekeeper"}) == 0 or absent(up{job="lanekeeper"})
      for: 5m
      labels:
        severity: critical
      annotations:
        summary: Lanekeeper answers in no controller pod{{ with $labels.namespace }} in {{ . }}{{ end }}, so an abort may move no traffic.
        runbook: docs/runbook.md#the-plugin-is-down-or-panics
        emergency: docs/runbook.md#get-all-traffic-back-on-stable-now

    # The controller starts a dead plugin again, often between two scrapes.
    - alert: LanekeeperRestarts
      expr: |
        sum by (namespace) (changes(process_start_time_seconds{job="lanekeeper"}[30m])) >= 3
      labels:
        severity: warning
      annotations:
        summary: Lanekeeper in {{ $labels.namespace }} restarted {{ $value }} times in 30 minutes.
        runbook: docs/runbook.md#the-plugin-is-down-or-panics

    # increase() alone misses a panic before the first scrape.
    - alert: LanekeeperPanics
      expr: |
        sum by (namespace) (
          increase(lanekeeper_panics_total[15m]) > 0
          or (lanekeeper_panics_total > 0 unless lanekeeper_panics_total offset 15m)
        )
      labels:
        severity: warning
      annotations:
        summary: Lanekeeper in {{ $labels.namespace }} recovered from a panic. The stack is in the controller's log.
        runbook: docs/runbook.md#the-plugin-is-down-or-panics

    # Repairs of one object slow down to one in 5 minutes, which must still fire.
    - alert: LanekeeperWeightsKeepBeingUndone
      expr: |
        sum by (namespace, kind) (increase(lanekeeper_drift_repairs_total[30m])) > 4.5
      labels:
        severity: warning
      annotations:
        summary: Something keeps undoing what Lanekeeper in {{ $labels.namespace }} writes to {{ $labels.kind }} objects.
        runbook: docs/runbook.md#something-keeps-undoing-the-weights

    - alert: LanekeeperAWSThrottled
      expr: |
        sum by (namespace) (rate(lanekeeper_aws_throttles_total[5m]))
          / sum by (namespace) (rate(lanekeeper_aws_calls_total[5m])) > 0.1
      for: 10m
      labels:
        severity: warning
      annotations:
        summary: AWS throttles {{ $value | humanizePercentage }} of the calls of Lanekeeper in {{ $labels.namespace }}.
        runbook: docs/runbook.md#aws-is-throttled
