groups:
  - name: tallybird
    rules:
      # The model's metrics are equal on all workers at one version, so the newest worker speaks for
      # the group. One that is still replaying the journal shows the past, and is left out.
      - record: job:tallybird_model_version:max
        expr: max by (job) (tallybird_model_version unless on (job, instance) tallybird_ready == 0)
      - record: job:tallybird_drift_active:max
        expr: max by (job) (tallybird_drift_active unless on (job, instance) tallybird_ready == 0)
      - record: job:tallybird_drift_events:max
        expr: |
          max by (job) (tallybird_drift_events_total unless on (job, instance) tallybird_ready == 0)
      - record: job:tallybird_last_label_timestamp_seconds:max
        expr: |
          max by (job) (
            tallybird_last_label_timestamp_seconds unless on (job, instance) tallybird_ready == 0
          )
      - record: job:tallybird_workers:count
        expr: count by (job) (tallybird_ready)

      # Workers that agree have as many different fingerprints as different checkpoints.
      - record: job:tallybird_extra_fingerprints:max
        expr: |
          max by (job) (
            count by (job, every) (count_values by (job, every) ("at", tallybird_checkpoint_fingerprint))
            - count by (job, every) (count_values by (job, every) ("at", tallybird_checkpoint_labels))
          )

      # On a fast stream an alarm can come and go between two scrapes; the counter still shows it.
      - alert: TallybirdDrift
        expr: |
          job:tallybird_drift_active:max == 1
          or job:tallybird_drift_events:max > min_over_time(job:tallybird_drift_events:max[5m])
        labels: {severity: critical}
        annotations:
          summary: Accuracy or macro F1 has fallen below its reference.
          runbook: docs/runbook.md#tallybirddrift

      # A backlog's labels have old timestamps, but the version rises.
      - alert: TallybirdLabelsStopped
        expr: |
          time() - job:tallybird_last_label_timestamp_seconds:max > 3600
          unless job:tallybird_model_version:max > min_over_time(job:tallybird_model_version:max[1h])
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No label has been learned for an hour, so drift would go unseen.
          runbook: docs/runbook.md#tallybirdlabelsstopped

      - alert: TallybirdInputLag
        expr: |
          sum by (job) (tallybird_input_lag_messages) > 10000
          or (
            sum by (job) (tallybird_input_lag_messages) > 100
            and sum by (job) (increase(tallybird_messages_total[5m])) == 0
          )
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Messages are waiting in the input topics.
          runbook: docs/runbook.md#tallybirdinputlag

      - alert: TallybirdJournalLag
        expr: max by (job) (tallybird_journal_lag_records) > 100
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A worker is behind the journal, and its model is out of date.
          runbook: docs/runbook.md#tallybirdjournallag

      # Expiry is mostly found at start-up, before the first scrape could see the counter at 0.
      - alert: TallybirdInputExpired
        expr: |
          sum by (job) (increase(tallybird_expired_messages_total[1h])) > 0
          or sum by (job) (tallybird_expired_messages_total unless tallybird_expired_messages_total offset 1h) > 0
        labels: {severity: critical}
        annotations:
          summary: Retention deleted input before it was read.
          runbook: docs/runbook.md#tallybirdinputexpired

      - alert: TallybirdDeadLetters
        expr: |
          sum by (job) (increase(tallybird_messages_total{outcome="dead_letter"}[10m])) >= 10
          and sum by (job) (rate(tallybird_messages_total{outcome="dead_letter"}[10m]))
          / sum by (job) (rate(tallybird_messages_total[10m])) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: More than 1% of messages cannot be read.
          runbook: docs/runbook.md#tallybirddeadletters

      # An unknown id waits for as long as the input lags, so only a long wait is a sign of trouble.
      - alert: TallybirdVerdictsWaiting
        expr: tallybird_verdict_lookup_failing == 1 or tallybird_verdict_wait_seconds > 900
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Verdicts are not being learned, because their tweets cannot be looked up.
          runbook: docs/runbook.md#tallybirdverdictswaiting

      # Verdicts are too few among the messages for TallybirdDeadLetters to notice their loss.
      - alert: TallybirdVerdictsRefused
        expr: |
          sum by (job) (increase(tallybird_verdicts_total{outcome=~"unknown_id|tweet_expired"}[1h])) >= 10
          and sum by (job) (rate(tallybird_verdicts_total{outcome=~"unknown_id|tweet_expired"}[1h]))
          / sum by (job) (rate(tallybird_verdicts_total[1h])) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: More than 5% of verdicts find no tweet.
          runbook: docs/runbook.md#tallybirdverdictsrefused

      - alert: TallybirdSnapshotFailures
        expr: increase(tallybird_snapshot_failures_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A worker cannot write its snapshots.
          runbook: docs/runbook.md#tallybirdsnapshotfailures

      # Busy workers share a checkpoint only in some scrapes, so one sighting holds for a while.
      - alert: TallybirdWorkersDisagree
        expr: max_over_time(job:tallybird_extra_fingerprints:max[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: Two workers have different models after the same number of labels.
          runbook: docs/runbook.md#tallybirdworkersdisagree

      - alert: TallybirdWorkerDown
        expr: |
          up{job=~"tallybird.*"} == 0
          or tallybird_alive == 0
          or absent(up{job=~"tallybird.*"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A worker does not answer, its loop has stalled, or there is none.
          runbook: docs/runbook.md#tallybirdworkerdown

      # Service discovery drops a dead worker, and then `up` says nothing of it.
      - alert: TallybirdWorkerMissing
        expr: |
          job:tallybird_workers:count < max_over_time(job:tallybird_workers:count[30m])
          unless on (job) up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: There are fewer workers than in the last half hour.
          runbook: docs/runbook.md#tallybirdworkermissing

      # A worker that connects and fails by turns is often ready, and may have measured no lag.
      - alert: TallybirdWorkerStuck
        expr: tallybird_trouble_seconds > 120
        labels: {severity: critical}
        annotations:
          summary: "A worker has been unable to work for two minutes: {{ $labels.reason }}."
          runbook: docs/runbook.md#tallybirdworkerstuck

      - alert: TallybirdWorkerNotReady
        expr: tallybird_ready == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A worker cannot reach Kafka, or is still catching up.
          runbook: docs/runbook.md#tallybirdworkernotready

  - name: tallybird-input
    # These rules read a whole day of samples.
    interval: 1m
    rules:
      # The input of the last 15 minutes, to set beside the day before them.
      - record: job_class:tallybird_predictions:increase15m
        expr: sum by (job, class) (increase(tallybird_predictions_total[15m]))
      - record: job_class:tallybird_predictions:increase1d_before
        expr: sum by (job, class) (increase(tallybird_predictions_total[1d] offset 15m))
      - record: job:tallybird_predictions:increase15m
        expr: sum by (job) (job_class:tallybird_predictions:increase15m)
      - record: job:tallybird_predictions:increase1d_before
        expr: sum by (job) (job_class:tallybird_predictions:increase1d_before)
      # One less the overlap of the two mixes: a class missing from either overlaps by nothing.
      - record: job:tallybird_mix_shift:ratio
        expr: |
          1 - sum by (job) (
            clamp_max(
              job_class:tallybird_predictions:increase15m
              / on (job) group_left job:tallybird_predictions:increase15m
              - job_class:tallybird_predictions:increase1d_before
              / on (job) group_left job:tallybird_predictions:increase1d_before,
              0
            )
            + job_class:tallybird_predictions:increase1d_before
            / on (job) group_left job:tallybird_predictions:increase1d_before
          )
      - record: job:tallybird_unknown_word_rise:ratio
        expr: |
          sum by (job) (increase(tallybird_unknown_words_total[15m]))
          / sum by (job) (increase(tallybird_words_total[15m]))
          - sum by (job) (increase(tallybird_unknown_words_total[1d] offset 15m))
          / sum by (job) (increase(tallybird_words_total[1d] offset 15m))
      - record: job:tallybird_confidence_drop:ratio
        expr: |
          sum by (job) (increase(tallybird_confidence_total[1d] offset 15m))
          / job:tallybird_predictions:increase1d_before
          - sum by (job) (increase(tallybird_confidence_total[15m]))
          / job:tallybird_predictions:increase15m

      - alert: TallybirdInputDrift
        expr: |
          (
            job:tallybird_mix_shift:ratio > 0.2
            or job:tallybird_unknown_word_rise:ratio > 0.1
            or job:tallybird_confidence_drop:ratio > 0.1
          )
          and job:tallybird_predictions:increase15m >= 500
          and job:tallybird_predictions:increase1d_before >= 500
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The tweets being classified differ from those of the past day.
          runbook: docs/runbook.md#tallybirdinputdrift
