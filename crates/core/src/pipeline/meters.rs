//! The pipeline's own metrics.

use std::{sync::LazyLock, time::Duration};

use crate::{
    datasource::UpdateType,
    metrics::{Counter, Gauge, Histogram, MetricsRegistry, NANOSECOND_BUCKETS},
};

pub(super) static RECEIVED: Counter =
    Counter::new("carbon_updates_received_total", "Updates taken from datasources");
static PROCESSED: Counter =
    Counter::new("carbon_updates_processed_total", "Updates run through the pipes");
static SUCCESSFUL: Counter =
    Counter::new("carbon_updates_successful_total", "Updates on which no pipe failed");
static FAILED: Counter =
    Counter::new("carbon_updates_failed_total", "Updates on which a pipe failed");
static ACCOUNTS: Counter =
    Counter::new("carbon_account_updates_processed_total", "Successful account updates");
static TRANSACTIONS: Counter =
    Counter::new("carbon_transaction_updates_processed_total", "Successful transaction updates");
static DELETIONS: Counter =
    Counter::new("carbon_account_deletions_processed_total", "Successful account deletions");
static BLOCKS: Counter =
    Counter::new("carbon_block_details_processed_total", "Successful block details");
pub(crate) static UNDECODED: Counter = Counter::new(
    "carbon_instructions_undecoded_total",
    "Instructions that a decoder declined although it declared their program",
);
pub(super) static TRUNCATED_LOGS: Counter = Counter::new(
    "carbon_transactions_logs_truncated_total",
    "Wanted transactions whose logs the node cut short",
);
pub(super) static QUEUED: Gauge =
    Gauge::new("carbon_updates_queued", "Updates waiting for the pipes");
static NANOSECONDS: LazyLock<Histogram> = LazyLock::new(|| {
    let buckets = NANOSECOND_BUCKETS.to_vec();
    Histogram::new("carbon_updates_process_time_nanoseconds", "Time to process an update", buckets)
});
static MILLISECONDS: LazyLock<Histogram> = LazyLock::new(|| {
    let buckets = vec![1.0, 5.0, 10.0, 25.0, 50.0, 100.0, 250.0, 500.0, 1000.0];
    Histogram::new("carbon_updates_process_time_milliseconds", "Time to process an update", buckets)
});

pub(super) fn register() {
    let registry = MetricsRegistry::global();
    let outcomes = [&RECEIVED, &PROCESSED, &SUCCESSFUL, &FAILED];
    let kinds = [&ACCOUNTS, &TRANSACTIONS, &DELETIONS, &BLOCKS];
    for counter in outcomes.into_iter().chain(kinds).chain([&UNDECODED, &TRUNCATED_LOGS]) {
        registry.register_counter(counter);
    }
    registry.register_gauge(&QUEUED);
    registry.register_histogram(&NANOSECONDS);
    registry.register_histogram(&MILLISECONDS);
    #[cfg(feature = "postgres")]
    crate::postgres::processors::register_postgres_metrics();
}

pub(super) fn record(kind: UpdateType, has_failed: bool, took: Duration) {
    PROCESSED.inc();
    NANOSECONDS.record(took.as_nanos() as f64);
    MILLISECONDS.record(took.as_secs_f64() * 1e3);
    if has_failed {
        return FAILED.inc();
    }
    SUCCESSFUL.inc();
    match kind {
        UpdateType::AccountUpdate => ACCOUNTS.inc(),
        UpdateType::Transaction => TRANSACTIONS.inc(),
        UpdateType::AccountDeletion => DELETIONS.inc(),
        UpdateType::BlockDetails => BLOCKS.inc(),
    }
}
