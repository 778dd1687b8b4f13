# Prometheus rules. For the Prometheus Operator, put `groups` under the spec of a PrometheusRule.
groups:
  - name: finale
    rules:
      - alert: FinaleDeletionStuck
        expr: max by (namespace, gvk) (finale_oldest_deletion_age_seconds) > 3600
        labels: {severity: warning}
        annotations:
          summary: An object of {{ $labels.gvk }} has been terminating for {{ $value | humanizeDuration }}.
          description: Run `finale why -A` for what holds it, and the ways forward.

      - alert: FinaleDeletionNeedsAPerson
        # Waiting does not end a block for one of these reasons.
        expr: |
          sum by (namespace, gvk, reason) (
            finale_deletions_blocked{reason=~"NoTeardown|Unobservable|Leftover|InvalidPolicy|PolicyUnreadable|Forbidden"}
          ) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} deletions of {{ $labels.gvk }} are blocked by {{ $labels.reason }}."
          description: Run `finale why -A` for the lines to add.

      - alert: FinaleApplyFailing
        expr: max by (namespace, gvk) (finale_oldest_apply_failure_age_seconds) > 900
        labels: {severity: warning}
        annotations:
          summary: An object of {{ $labels.gvk }} has been failing to apply for {{ $value | humanizeDuration }}.
          description: Run `kubectl get managed -A` for the objects that are not Synced. That condition has the cause.

      - alert: FinaleApplyGaveUp
        expr: sum by (namespace, gvk) (finale_applies_given_up) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} applies of {{ $labels.gvk }} have used up their retries."
          description: The condition Synced has the cause. Mend that, and change an input or request an apply.

      - alert: FinaleDown
        # With several instances, repeat this rule with the namespace of each.
        expr: absent(finale_shards)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No pod of Finale is being scraped, so no deletion can finish and no other alert can fire.

      - alert: FinaleShardUnattended
        # Its objects are in no other metric, so nothing else would tell of their deletions.
        expr: sum by (namespace) (finale_shards_held) < max by (namespace) (finale_shards)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Some of Finale's objects are not being reconciled.
          description: >-
            Run at least as many pods as --replicas says, and give all of them the same value.
            If their log says that provider-ansible renews its Lease, stop its pods.
