# Alert rules for Prometheus. docs/metrics.md describes the series.
groups:
  - name: carbon
    rules:
      - alert: CarbonDown
        expr: up{job="carbon"} == 0 or absent(up{job="carbon"})
        for: 2m
        labels: { severity: page }
        annotations: { summary: "The indexer cannot be scraped" }

      - alert: CarbonNotReady
        expr: carbon_pipeline_ready == 0
        for: 2m
        labels: { severity: page }
        annotations: { summary: "{{ $labels.pipeline }} has failed or stalled; /ready says why" }

      - alert: CarbonFallingBehind
        # A backfill lags too, but its lag shrinks.
        expr: carbon_source_lag_slots > 300 and deriv(carbon_source_lag_slots[10m]) >= 0
        for: 10m
        labels: { severity: page }
        annotations: { summary: "{{ $labels.source }} is {{ $value }} slots behind, and not gaining" }

      - alert: CarbonProcessorStuck
        expr: >-
          sum by (instance, pipeline) (carbon_pipeline_queue_depth) > 0
          and sum by (instance, pipeline) (rate(carbon_pipeline_updates_total[5m])) == 0
        for: 1m
        labels: { severity: page }
        annotations: { summary: "{{ $labels.pipeline }} has work queued, and finishes none" }

      - alert: CarbonDataMissed
        expr: increase(carbon_source_slots_missed_total[15m]) > 0
        labels: { severity: page }
        annotations: { summary: "{{ $labels.source }} left a gap that was not filled" }

      - alert: CarbonCallsFailing
        expr: increase(carbon_pipe_failures_total[15m]) > 0
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.pipe }} of {{ $labels.pipeline }} is failing" }

      - alert: CarbonUndecoded
        # The second half catches a series that has only just appeared.
        expr: >-
          increase(carbon_pipe_undecoded_total[15m]) > 0
          or (carbon_pipe_undecoded_total unless carbon_pipe_undecoded_total offset 15m)
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.program }} may have been upgraded: {{ $labels.reason }}" }

      - alert: CarbonSourceRetrying
        expr: rate(carbon_source_retries_total[5m]) > 1
        for: 15m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.source }} retries {{ $value | humanize }} times a second" }

      - alert: CarbonSlowCommits
        expr: histogram_quantile(0.9, rate(carbon_pipeline_commit_seconds_bucket[10m])) > 1
        for: 15m
        labels: { severity: warning }
        annotations: { summary: "The store of {{ $labels.pipeline }} takes over a second to commit" }
