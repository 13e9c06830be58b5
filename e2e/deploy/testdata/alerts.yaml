# For promtool test rules. The Go test puts rules.yaml beside it, without the PrometheusRule's wrapping.
# Time starts at 0, and each series has one value a minute.
rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
- name: an abort that waits pages at once, and as nothing else
  interval: 1m
  input_series:
  - series: lanekeeper_rollout_blocked_since_timestamp_seconds{namespace="shop", rollout="web", reason="AwaitingStablePods"}
    values: _ _ 120x15 stale
  - series: lanekeeper_rollout_blocked_since_timestamp_seconds{namespace="shop", rollout="api", reason="AwaitingCanaryPods"}
    values: 0x5 stale
  alert_rule_test:
  - {alertname: LanekeeperAbortWaitsForStable, eval_time: 1m, exp_alerts: []}
  - alertname: LanekeeperAbortWaitsForStable
    eval_time: 2m
    exp_alerts:
    - exp_labels: {severity: critical, namespace: shop, rollout: web}
      exp_annotations:
        summary: Rollout shop/web is leaving its canary, but stable lacks the pods to take the traffic.
        runbook: docs/runbook.md#an-abort-waits-for-stable
  - {alertname: LanekeeperRoutingFails, eval_time: 15m, exp_alerts: []}
  - {alertname: LanekeeperRolloutHeld, eval_time: 15m, exp_alerts: []}
  - {alertname: LanekeeperAbortWaitsForStable, eval_time: 18m, exp_alerts: []}

- name: a failure counts from its timestamp, and is no hold
  interval: 1m
  input_series:
  - series: lanekeeper_rollout_blocked_since_timestamp_seconds{namespace="shop", rollout="web", reason="RoutingFailed"}
    values: _ 60x14 stale
  - series: lanekeeper_rollout_blocked_since_timestamp_seconds{namespace="shop", rollout="api", reason="Rejected"}
    values: _ 60x14 stale
  alert_rule_test:
  - {alertname: LanekeeperRoutingFails, eval_time: 6m, exp_alerts: []}
  - alertname: LanekeeperRoutingFails
    eval_time: 7m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: shop, rollout: web, reason: RoutingFailed}
      exp_annotations:
        summary: Routing of Rollout shop/web has failed for over 5 minutes (RoutingFailed).
        runbook: docs/runbook.md#routing-fails
    - exp_labels: {severity: warning, namespace: shop, rollout: api, reason: Rejected}
      exp_annotations:
        summary: Routing of Rollout shop/api has failed for over 5 minutes (Rejected).
        runbook: docs/runbook.md#routing-fails
  - {alertname: LanekeeperRolloutHeld, eval_time: 15m, exp_alerts: []}
  - {alertname: LanekeeperRoutingFails, eval_time: 16m, exp_alerts: []}

- name: each long hold fires, and is no failure
  interval: 1m
  input_series:
  - series: lanekeeper_rollout_blocked_since_timestamp_seconds{namespace="shop", rollout="a", reason="AwaitingMetadata"}
    values: 0x12 stale
  - series: lanekeeper_rollout_blocked_since_timestamp_seconds{namespace="shop", rollout="b", reason="AwaitingWeights"}
    values: 0x12 stale
  - series: lanekeeper_rollout_blocked_since_timestamp_seconds{namespace="shop", rollout="c", reason="AwaitingTargets"}
    values: 0x12 stale
  - series: lanekeeper_rollout_blocked_since_timestamp_seconds{namespace="shop", rollout="d", reason="AwaitingCanaryPods"}
    values: 0x12 stale
  alert_rule_test:
  - {alertname: LanekeeperRolloutHeld, eval_time: 10m, exp_alerts: []}
  - alertname: LanekeeperRolloutHeld
    eval_time: 11m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: shop, rollout: a, reason: AwaitingMetadata}
      exp_annotations:
        summary: Rollout shop/a has been held for over 10 minutes (AwaitingMetadata).
        runbook: docs/runbook.md#a-rollout-is-held
    - exp_labels: {severity: warning, namespace: shop, rollout: b, reason: AwaitingWeights}
      exp_annotations:
        summary: Rollout shop/b has been held for over 10 minutes (AwaitingWeights).
        runbook: docs/runbook.md#a-rollout-is-held
    - exp_labels: {severity: warning, namespace: shop, rollout: c, reason: AwaitingTargets}
      exp_annotations:
        summary: Rollout shop/c has been held for over 10 minutes (AwaitingTargets).
        runbook: docs/runbook.md#a-rollout-is-held
    - exp_labels: {severity: warning, namespace: shop, rollout: d, reason: AwaitingCanaryPods}
      exp_annotations:
        summary: Rollout shop/d has been held for over 10 minutes (AwaitingCanaryPods).
        runbook: docs/runbook.md#a-rollout-is-held
  - {alertname: LanekeeperRoutingFails, eval_time: 11m, exp_alerts: []}
  - {alertname: LanekeeperRolloutHeld, eval_time: 13m, exp_alerts: []}

- name: each slow abort fires for 15 minutes
  interval: 1m
  input_series:
  - series: lanekeeper_last_abort_duration_seconds{namespace="shop", rollout="web"}
    values: _ 90x19 45x5
  - series: lanekeeper_last_abort_duration_seconds{namespace="shop", rollout="api"}
    values: 0.2x9 30x15
  alert_rule_test:
  - {alertname: LanekeeperAbortWasSlow, eval_time: 0m, exp_alerts: []}
  - alertname: LanekeeperAbortWasSlow
    eval_time: 15m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: shop, rollout: web}
      exp_annotations:
        summary: The abort of Rollout shop/web took 1m 30s.
        runbook: docs/runbook.md#an-abort-waits-for-stable
  - {alertname: LanekeeperAbortWasSlow, eval_time: 16m, exp_alerts: []}
  - alertname: LanekeeperAbortWasSlow
    eval_time: 21m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: shop, rollout: web}
      exp_annotations:
        summary: The abort of Rollout shop/web took 45s.
        runbook: docs/runbook.md#an-abort-waits-for-stable

- name: a standby and a change of leader are no outage
  interval: 1m
  input_series:
  - series: up{job="lanekeeper", namespace="argo", pod="a"}
    values: 1x9 0x20
  - series: up{job="lanekeeper", namespace="argo", pod="b"}
    values: 0x12 1x17
  alert_rule_test:
  - {alertname: LanekeeperDown, eval_time: 9m, exp_alerts: []}
  - {alertname: LanekeeperDown, eval_time: 12m, exp_alerts: []}
  - {alertname: LanekeeperDown, eval_time: 25m, exp_alerts: []}

- name: one installation is down beside a healthy one
  interval: 1m
  input_series:
  - series: up{job="lanekeeper", namespace="argo", pod="a"}
    values: 1 0x10
  - series: up{job="lanekeeper", namespace="argo", pod="b"}
    values: 0x11
  - series: up{job="lanekeeper", namespace="team", pod="c"}
    values: 1x11
  alert_rule_test:
  - {alertname: LanekeeperDown, eval_time: 5m, exp_alerts: []}
  - alertname: LanekeeperDown
    eval_time: 6m
    exp_alerts:
    - exp_labels: {severity: critical, namespace: argo}
      exp_annotations:
        summary: Lanekeeper answers in no controller pod in argo, so an abort may move no traffic.
        runbook: docs/runbook.md#the-plugin-is-down-or-panics
        emergency: docs/runbook.md#get-all-traffic-back-on-stable-now

- name: the controller has no pod
  interval: 1m
  input_series:
  - series: up{job="lanekeeper", namespace="argo", pod="a"}
    values: 1 stale
  - series: up{job="other", namespace="argo", pod="x"}
    values: 1x10
  alert_rule_test:
  - {alertname: LanekeeperDown, eval_time: 5m, exp_alerts: []}
  - alertname: LanekeeperDown
    eval_time: 6m
    exp_alerts:
    - exp_labels: {severity: critical, job: lanekeeper}
      exp_annotations:
        summary: Lanekeeper answers in no controller pod, so an abort may move no traffic.
        runbook: docs/runbook.md#the-plugin-is-down-or-panics
        emergency: docs/runbook.md#get-all-traffic-back-on-stable-now

- name: the third restart fires, and other jobs do not count
  interval: 1m
  input_series:
  - series: process_start_time_seconds{job="lanekeeper", namespace="argo"}
    values: 0 60 120 120 240x40
  - series: process_start_time_seconds{job="other", namespace="argo"}
    values: 0+60x44
  alert_rule_test:
  - {alertname: LanekeeperRestarts, eval_time: 3m, exp_alerts: []}
  - alertname: LanekeeperRestarts
    eval_time: 4m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: argo}
      exp_annotations:
        summary: Lanekeeper in argo restarted 3 times in 30 minutes.
        runbook: docs/runbook.md#the-plugin-is-down-or-panics
  - {alertname: LanekeeperRestarts, eval_time: 35m, exp_alerts: []}

- name: a panic fires for 15 minutes
  interval: 1m
  input_series:
  - series: lanekeeper_panics_total{namespace="argo"}
    values: 0x19 1x20
  alert_rule_test:
  - {alertname: LanekeeperPanics, eval_time: 5m, exp_alerts: []}
  - alertname: LanekeeperPanics
    eval_time: 20m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: argo}
      exp_annotations:
        summary: Lanekeeper in argo recovered from a panic. The stack is in the controller's log.
        runbook: docs/runbook.md#the-plugin-is-down-or-panics
  - {alertname: LanekeeperPanics, eval_time: 36m, exp_alerts: []}

- name: a panic before the first scrape fires too
  interval: 1m
  input_series:
  - series: lanekeeper_panics_total{namespace="argo"}
    values: _ 1x20
  alert_rule_test:
  - alertname: LanekeeperPanics
    eval_time: 1m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: argo}
      exp_annotations:
        summary: Lanekeeper in argo recovered from a panic. The stack is in the controller's log.
        runbook: docs/runbook.md#the-plugin-is-down-or-panics
  - {alertname: LanekeeperPanics, eval_time: 17m, exp_alerts: []}

- name: repairs at their slowest pace fire, and a few do not
  interval: 1m
  input_series:
  - series: lanekeeper_drift_repairs_total{namespace="argo", kind="VirtualService"}
    values: 10x4 11x4 12x4 13x4 14x4 15x4 16x4 17x4 18x30
  - series: lanekeeper_drift_repairs_total{namespace="argo", kind="Ingress"}
    values: 1x9 5x60
  alert_rule_test:
  - {alertname: LanekeeperWeightsKeepBeingUndone, eval_time: 10m, exp_alerts: []}
  - alertname: LanekeeperWeightsKeepBeingUndone
    eval_time: 34m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: argo, kind: VirtualService}
      exp_annotations:
        summary: Something keeps undoing what Lanekeeper in argo writes to VirtualService objects.
        runbook: docs/runbook.md#something-keeps-undoing-the-weights
  - {alertname: LanekeeperWeightsKeepBeingUndone, eval_time: 60m, exp_alerts: []}

- name: lasting throttles fire, and a trickle or a burst does not
  interval: 1m
  input_series:
  - series: lanekeeper_aws_calls_total{namespace="argo", action="DescribeRules"}
    values: 0+60x30
  - series: lanekeeper_aws_calls_total{namespace="argo", action="DescribeTags"}
    values: 0+60x30
  - series: lanekeeper_aws_throttles_total{namespace="argo", action="DescribeRules"}
    values: 0+30x30
  - series: lanekeeper_aws_calls_total{namespace="trickle", action="DescribeRules"}
    values: 0+60x30
  - series: lanekeeper_aws_throttles_total{namespace="trickle", action="DescribeRules"}
    values: 0+3x30
  - series: lanekeeper_aws_calls_total{namespace="burst", action="DescribeRules"}
    values: 0+60x30
  - series: lanekeeper_aws_throttles_total{namespace="burst", action="DescribeRules"}
    values: 0x9 60x20
  alert_rule_test:
  - {alertname: LanekeeperAWSThrottled, eval_time: 10m, exp_alerts: []}
  - alertname: LanekeeperAWSThrottled
    eval_time: 12m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: argo}
      exp_annotations:
        summary: AWS throttles 25% of the calls of Lanekeeper in argo.
        runbook: docs/runbook.md#aws-is-throttled
