# promtool test rules alerts.test.yaml
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - name: an apply that keeps failing, until it succeeds
    interval: 1m
    input_series:
      - {series: 'finale_oldest_apply_failure_age_seconds{namespace="ops", gvk="Run", pod="a"}', values: 0+60x20 0}
      - {series: 'finale_oldest_apply_failure_age_seconds{namespace="ops", gvk="Run", pod="b"}', values: 0+0x21}
    alert_rule_test:
      - {eval_time: 15m, alertname: FinaleApplyFailing}
      - eval_time: 16m
        alertname: FinaleApplyFailing
        exp_alerts:
          - exp_labels: {namespace: ops, gvk: Run, severity: warning}
            exp_annotations:
              summary: An object of Run has been failing to apply for 16m 0s.
              description: Run `kubectl get managed -A` for the objects that are not Synced. That condition has the cause.
      - {eval_time: 21m, alertname: FinaleApplyFailing}

  - name: applies that give up, in two shards
    interval: 1m
    input_series:
      - {series: 'finale_applies_given_up{namespace="ops", gvk="Run", pod="a"}', values: 0 1 0}
      - {series: 'finale_applies_given_up{namespace="ops", gvk="Run", pod="b"}', values: 0 2 0}
    alert_rule_test:
      - {eval_time: 0m, alertname: FinaleApplyGaveUp}
      - eval_time: 1m
        alertname: FinaleApplyGaveUp
        exp_alerts:
          - exp_labels: {namespace: ops, gvk: Run, severity: warning}
            exp_annotations:
              summary: 3 applies of Run have used up their retries.
              description: The condition Synced has the cause. Mend that, and change an input or request an apply.
      - {eval_time: 2m, alertname: FinaleApplyGaveUp}

  - name: a deletion that needs a person, beside one that only waits
    interval: 1m
    input_series:
      - {series: 'finale_oldest_deletion_age_seconds{namespace="ops", gvk="Run"}', values: 0+60x70}
      - {series: 'finale_deletions_blocked{namespace="ops", gvk="Run", reason="Leftover"}', values: 1+0x70}
      - {series: 'finale_deletions_blocked{namespace="ops", gvk="Run", reason="Referenced"}', values: 1+0x70}
      - {series: 'finale_shards{namespace="ops"}', values: 1+0x70}
      - {series: 'finale_shards_held{namespace="ops"}', values: 1+0x70}
    promql_expr_test:
      - {expr: &firing 'count by (alertname, reason) (ALERTS{alertstate="firing"})', eval_time: 4m}
      - expr: *firing
        eval_time: 60m
        exp_samples: [{labels: '{alertname="FinaleDeletionNeedsAPerson", reason="Leftover"}', value: 1}]
      - expr: *firing
        eval_time: 61m
        exp_samples:
          - {labels: '{alertname="FinaleDeletionNeedsAPerson", reason="Leftover"}', value: 1}
          - {labels: '{alertname="FinaleDeletionStuck"}', value: 1}

  - name: one pod for two shards, and then none
    interval: 1m
    input_series:
      - {series: 'finale_shards{namespace="ops"}', values: 2+0x9 stale}
      - {series: 'finale_shards_held{namespace="ops"}', values: 1+0x9 stale}
    promql_expr_test:
      - {expr: *firing, eval_time: 5m, exp_samples: [{labels: '{alertname="FinaleShardUnattended"}', value: 1}]}
      - {expr: *firing, eval_time: 14m}
      - {expr: *firing, eval_time: 15m, exp_samples: [{labels: '{alertname="FinaleDown"}', value: 1}]}
