# promtool test rules monitoring/prometheus/rules.test.yml
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: one drift alert for the group, also when the alarm fell between two scrapes
    interval: 1m
    input_series:
      - {series: 'tallybird_drift_active{job="tallybird", instance="a"}', values: 0x4 1x4 0x30}
      - {series: 'tallybird_drift_active{job="tallybird", instance="b"}', values: 0x5 1x3 0x30}
      - {series: 'tallybird_drift_events_total{job="tallybird", instance="a"}', values: 0x4 1x19 2x15}
      - {series: 'tallybird_drift_events_total{job="tallybird", instance="b"}', values: 0x5 1x18 2x15}
    promql_expr_test:
      - expr: &drift count(ALERTS{alertname="TallybirdDrift", alertstate="firing"}) or vector(0)
        eval_time: 4m
        exp_samples: &none [{labels: "{}", value: 0}]
      - {expr: *drift, eval_time: 7m, exp_samples: &one [{labels: "{}", value: 1}]}
      - {expr: *drift, eval_time: 20m, exp_samples: *none}
      - {expr: *drift, eval_time: 26m, exp_samples: *one}
      - {expr: *drift, eval_time: 35m, exp_samples: *none}

  - name: a worker that replays old alarms after a restart raises none
    interval: 1m
    input_series:
      - {series: 'tallybird_ready{job="tallybird", instance="a"}', values: 1x4 0 0 0 1x9}
      - {series: 'tallybird_drift_active{job="tallybird", instance="a"}', values: 0x4 0 1 1 0x9}
      - {series: 'tallybird_drift_events_total{job="tallybird", instance="a"}', values: 3x4 0 1 2 3x9}
    promql_expr_test:
      - &never
        expr: count(max_over_time(ALERTS{alertstate="firing", job="tallybird"}[1d])) or vector(0)
        eval_time: 15m
        exp_samples: *none

  - name: labels have stopped only when none is learned, however old their timestamps
    interval: 1m
    input_series:
      - {series: 'tallybird_last_label_timestamp_seconds{job="tallybird", instance="a"}', values: 1x170}
      - {series: 'tallybird_model_version{job="tallybird", instance="a"}', values: 0+10x90 900x79}
    promql_expr_test:
      - {<<: *never, eval_time: 145m}
      - expr: count(ALERTS{alertname="TallybirdLabelsStopped", alertstate="firing"})
        eval_time: 160m
        exp_samples: *one

  - name: the class mix shifts, though not by a restart or by workers that see different tweets
    interval: 1m
    input_series:
      - {series: 'tallybird_predictions_total{job="tallybird", instance="a", class="good"}', values: 0+90x29 0+90x60}
      - {series: 'tallybird_predictions_total{job="tallybird", instance="b", class="bad"}', values: 0+60x60 3600x29}
      - {series: 'tallybird_predictions_total{job="tallybird", instance="b", class="new"}', values: _x60 0+60x30}
    promql_expr_test:
      - {<<: *never, eval_time: 60m}
      - &input_drift
        expr: count(ALERTS{alertname="TallybirdInputDrift", alertstate="firing"})
        eval_time: 78m
        exp_samples: *one

  - name: unknown words rise
    interval: 1m
    input_series:
      - &predictions {series: 'tallybird_predictions_total{job="tallybird", instance="a", class="good"}', values: 0+100x90}
      - {series: 'tallybird_words_total{job="tallybird", instance="a"}', values: 0+2000x90}
      - {series: 'tallybird_unknown_words_total{job="tallybird", instance="a"}', values: 0+100x60 6800+800x29}
    promql_expr_test: [{<<: *never, eval_time: 60m}, *input_drift]

  - name: confidence falls
    interval: 1m
    input_series:
      - *predictions
      - {series: 'tallybird_confidence_total{job="tallybird", instance="a"}', values: 0+80x60 4850+50x29}
    promql_expr_test: [{<<: *never, eval_time: 60m}, *input_drift]

  - name: a trickle of tweets is too little to judge the input by
    interval: 1m
    input_series:
      - {series: 'tallybird_predictions_total{job="tallybird", instance="a", class="good"}', values: 0+10x60 600x29}
      - {series: 'tallybird_predictions_total{job="tallybird", instance="a", class="bad"}', values: 0x60 10+10x29}
    promql_expr_test: [{<<: *never, eval_time: 90m}]

  - name: input lag adds up over workers, and journal lag does not
    interval: 1m
    input_series:
      - {series: 'tallybird_input_lag_messages{job="tallybird", instance="a"}', values: 6000x40}
      - {series: 'tallybird_input_lag_messages{job="tallybird", instance="b"}', values: 0x19 6000x20}
      - {series: 'tallybird_journal_lag_records{job="tallybird", instance="a"}', values: 60x40}
      - {series: 'tallybird_journal_lag_records{job="tallybird", instance="b"}', values: 60x19 200x20}
    promql_expr_test:
      - {<<: *never, eval_time: 25m}
      - &input_lag
        expr: count(ALERTS{alertname="TallybirdInputLag", alertstate="firing"})
        eval_time: 35m
        exp_samples: *one
      - expr: count(ALERTS{alertname="TallybirdJournalLag", alertstate="firing"})
        eval_time: 35m
        exp_samples: *one

  - name: a small lag matters when nothing moves
    interval: 1m
    input_series:
      - {series: 'tallybird_input_lag_messages{job="tallybird", instance="a"}', values: 500x40}
      - {series: 'tallybird_messages_total{job="tallybird", instance="a", outcome="classified"}', values: 0+10x15 150x24}
    promql_expr_test: [*never, *input_lag]

  - name: input that expired before the first scrape is reported, for an hour
    interval: 1m
    input_series:
      - {series: 'tallybird_expired_messages_total{job="tallybird", instance="a"}', values: 7x79 9x10}
    promql_expr_test:
      - expr: &expired count(ALERTS{alertname="TallybirdInputExpired"}) or vector(0)
        eval_time: 1m
        exp_samples: *one
      - {expr: *expired, eval_time: 70m, exp_samples: *none}
      - {expr: *expired, eval_time: 85m, exp_samples: *one}

  - name: dead letters count as a share of the whole group's messages
    interval: 1m
    input_series:
      - {series: 'tallybird_messages_total{job="tallybird", instance="a", outcome="classified"}', values: 0+1000x40}
      - {series: 'tallybird_messages_total{job="tallybird", instance="b", outcome="dead_letter"}', values: 0+5x20 0+50x19}
    promql_expr_test:
      - {<<: *never, eval_time: 20m}
      - expr: count(ALERTS{alertname="TallybirdDeadLetters", alertstate="firing"})
        eval_time: 35m
        exp_samples: *one

  - name: a snapshot failure names its worker, and a restart is no failure
    interval: 1m
    input_series:
      - {series: 'tallybird_snapshot_failures_total{job="tallybird", instance="a"}', values: 0x4 1+1x10}
      - {series: 'tallybird_snapshot_failures_total{job="tallybird", instance="b"}', values: 3x4 0x10}
    alert_rule_test:
      - alertname: TallybirdSnapshotFailures
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, job: tallybird, instance: a}
            exp_annotations:
              summary: A worker cannot write its snapshots.
              runbook: docs/runbook.md#tallybirdsnapshotfailures

  - name: workers at different versions disagree only where they share a checkpoint
    interval: 1m
    input_series:
      - {series: 'tallybird_checkpoint_labels{job="tallybird", instance="a", every="100"}', values: 100+1000x20}
      - {series: 'tallybird_checkpoint_labels{job="tallybird", instance="b", every="100"}', values: 300+1000x20}
      - {series: 'tallybird_checkpoint_fingerprint{job="tallybird", instance="a", every="100"}', values: 11+1000x20}
      - {series: 'tallybird_checkpoint_fingerprint{job="tallybird", instance="b", every="100"}', values: 33+1000x20}
      - {series: 'tallybird_checkpoint_labels{job="tallybird", instance="a", every="10000"}', values: 0x9 10000x9 20000}
      - {series: 'tallybird_checkpoint_labels{job="tallybird", instance="b", every="10000"}', values: 0x8 10000x9 20000 20000}
      - {series: 'tallybird_checkpoint_fingerprint{job="tallybird", instance="a", every="10000"}', values: 0x9 77x9 88}
      - {series: 'tallybird_checkpoint_fingerprint{job="tallybird", instance="b", every="10000"}', values: 0x8 77x9 99 99}
      # Another group has another model.
      - {series: 'tallybird_checkpoint_labels{job="tallybird-2", instance="c", every="10000"}', values: 10000x20}
      - {series: 'tallybird_checkpoint_fingerprint{job="tallybird-2", instance="c", every="10000"}', values: 55x20}
    promql_expr_test:
      - {<<: *never, eval_time: 19m}
      - expr: count(ALERTS{alertname="TallybirdWorkersDisagree", alertstate="firing"})
        eval_time: 20m
        exp_samples: *one

  - name: a quick restart is not down; silence, a stalled loop and having no worker are
    interval: 1m
    input_series:
      - {series: 'up{job="tallybird", instance="a"}', values: 1 1 0 1x6 0x4 1x14 stale}
      - {series: 'tallybird_alive{job="tallybird", instance="a"}', values: 1x19 0x4 1x4 stale}
    promql_expr_test:
      - {<<: *never, eval_time: 9m}
      - expr: &down count(ALERTS{alertname="TallybirdWorkerDown", alertstate="firing"}) or vector(0)
        eval_time: 13m
        exp_samples: *one
      - {expr: *down, eval_time: 18m, exp_samples: *none}
      - {expr: *down, eval_time: 23m, exp_samples: *one}
      - {expr: *down, eval_time: 28m, exp_samples: *none}
      - {expr: *down, eval_time: 34m, exp_samples: *one}

  - name: a worker that leaves service discovery is missed, and one that is replaced is not
    interval: 1m
    input_series:
      - {series: 'tallybird_ready{job="tallybird", instance="a"}', values: 1x40}
      - {series: 'tallybird_ready{job="tallybird", instance="b"}', values: 1x4 stale}
      - {series: 'tallybird_ready{job="tallybird", instance="c"}', values: _x7 1x13 stale}
    promql_expr_test:
      - {<<: *never, eval_time: 20m}
      - expr: count(ALERTS{alertname="TallybirdWorkerMissing", alertstate="firing"})
        eval_time: 30m
        exp_samples: *one

  - name: lasting trouble alerts with its reason, and passing trouble does not
    interval: 1m
    input_series:
      - {series: 'tallybird_trouble_seconds{job="tallybird", instance="a", reason="kafka_failing"}', values: 0 40 100 0x9}
      - {series: 'tallybird_trouble_seconds{job="tallybird", instance="a", reason="kafka_refused"}', values: 0x5 30+60x6}
    promql_expr_test:
      - {<<: *never, eval_time: 7m}
      - expr: count(ALERTS{alertname="TallybirdWorkerStuck", alertstate="firing", reason="kafka_refused"})
        eval_time: 9m
        exp_samples: *one

  - name: a worker that never gets ready
    interval: 1m
    input_series:
      - {series: 'tallybird_ready{job="tallybird", instance="a"}', values: 0x20}
    promql_expr_test:
      - {<<: *never, eval_time: 10m}
      - expr: count(ALERTS{alertname="TallybirdWorkerNotReady", alertstate="firing"})
        eval_time: 16m
        exp_samples: *one

  - name: verdicts that wait for seconds are usual, but not a failing lookup or a long wait
    interval: 1m
    input_series:
      - {series: 'tallybird_verdict_wait_seconds{job="tallybird", instance="a"}', values: 10x10 60+60x30}
      - {series: 'tallybird_verdict_lookup_failing{job="tallybird", instance="b"}', values: 0 1 1 0x7 1x10 0x20}
    promql_expr_test:
      - {<<: *never, eval_time: 14m}
      - expr: &waiting count(ALERTS{alertname="TallybirdVerdictsWaiting", alertstate="firing"}) or vector(0)
        eval_time: 18m
        exp_samples: *one
      - {expr: *waiting, eval_time: 25m, exp_samples: *none}
      - {expr: *waiting, eval_time: 35m, exp_samples: *one}

  - name: a few stray verdicts raise nothing, and many do
    interval: 1m
    input_series:
      - {series: 'tallybird_verdicts_total{job="tallybird", instance="a", outcome="joined"}', values: 0+100x60}
      - {series: 'tallybird_verdicts_total{job="tallybird", instance="a", outcome="unknown_id"}', values: 0+1x30 30+50x30}
    promql_expr_test:
      - {<<: *never, eval_time: 30m}
      - expr: count(ALERTS{alertname="TallybirdVerdictsRefused", alertstate="firing"})
        eval_time: 50m
        exp_samples: *one
