//! Processors that upsert one row for each update.

use std::{
    marker::PhantomData,
    mem::{self, Discriminant},
    sync::{LazyLock, Mutex, Once, PoisonError},
    time::Instant,
};

use solana_instruction::AccountMeta;
use sqlx::PgPool;

use super::{
    newest_slots::NewestSlots,
    operations::Upsert,
    rows::{AccountRow, InstructionRow, JsonValue},
    shared_keys::{REPLACED, SharedKeys},
};
use crate::{
    account::{AccountMetadata, AccountProcessorInputType},
    error::CarbonResult,
    instruction::{InstructionMetadata, InstructionProcessorInputType},
    metrics::{Counter, Histogram, MetricsRegistry},
    processor::Processor,
};

/// Stores each account as `W`, a decoder's row.
///
/// A write that is older than one that this processor has stored is left out.
pub struct PostgresAccountProcessor<T, W> {
    pool: PgPool,
    newest: NewestSlots,
    types: PhantomData<fn(T) -> W>,
}

impl<T, W> PostgresAccountProcessor<T, W> {
    /// Writes to `pool`, in which the decoder's migration has run.
    pub fn new(pool: PgPool) -> Self {
        warn_of_limits();
        Self { pool, newest: NewestSlots::default(), types: PhantomData }
    }
}

impl<T, W> Processor<AccountProcessorInputType<'_, T>> for PostgresAccountProcessor<T, W>
where
    T: Clone + Send + Sync + 'static,
    W: From<(T, AccountMetadata)> + Upsert + Send + 'static,
{
    async fn process(&mut self, input: &AccountProcessorInputType<'_, T>) -> CarbonResult<()> {
        let AccountMetadata { pubkey, slot, .. } = *input.metadata;
        if self.newest.is_outdated(&pubkey, slot) {
            return Ok(());
        }
        let row = W::from((input.decoded_account.data.clone(), input.metadata.clone()));
        ACCOUNTS.upsert(row, &self.pool).await?;
        self.newest.stored(pubkey, slot);
        Ok(())
    }

    async fn rollback(&mut self, last_kept_slot: u64) -> CarbonResult<()> {
        self.newest.roll_back(last_kept_slot);
        Ok(())
    }
}

/// Stores each call as `W`, a decoder's row.
///
/// It warns when a call replaces another of its kind, which has the same key.
pub struct PostgresInstructionProcessor<T, W> {
    pool: PgPool,
    /// A decoder's type is an enum, with a table for each variant.
    keys: SharedKeys<Discriminant<T>>,
    types: PhantomData<fn(T) -> W>,
}

impl<T, W> PostgresInstructionProcessor<T, W> {
    /// Writes to `pool`, in which the decoder's migration has run.
    pub fn new(pool: PgPool) -> Self {
        warn_of_limits();
        Self { pool, keys: SharedKeys::new(), types: PhantomData }
    }
}

impl<T, W> Processor<InstructionProcessorInputType<'_, T>> for PostgresInstructionProcessor<T, W>
where
    T: Clone + Send + Sync + 'static,
    W: From<(T, InstructionMetadata, Vec<AccountMeta>)> + Upsert + Send + 'static,
{
    async fn process(&mut self, input: &InstructionProcessorInputType<'_, T>) -> CarbonResult<()> {
        let accounts = input.raw_instruction.accounts.clone();
        let row = W::from((input.decoded_instruction.clone(), input.metadata.clone(), accounts));
        INSTRUCTIONS.upsert(row, &self.pool).await?;
        self.keys.stored(mem::discriminant(input.decoded_instruction), input.metadata);
        Ok(())
    }
}

/// Stores each account as JSON, in `accounts`. A row of a later slot is kept.
pub struct PostgresJsonAccountProcessor<T> {
    pool: PgPool,
    types: PhantomData<fn(T)>,
}

impl<T> PostgresJsonAccountProcessor<T> {
    /// Writes to `pool`, in which the migration has run.
    pub fn new(pool: PgPool) -> Self {
        warn_of_limits();
        Self { pool, types: PhantomData }
    }
}

impl<T: JsonValue> Processor<AccountProcessorInputType<'_, T>> for PostgresJsonAccountProcessor<T> {
    async fn process(&mut self, input: &AccountProcessorInputType<'_, T>) -> CarbonResult<()> {
        let data = input.decoded_account.data.clone();
        ACCOUNTS.upsert(AccountRow::from_parts(data, input.metadata.clone()), &self.pool).await
    }
}

/// Stores each call as JSON, in `instructions`.
///
/// It warns when a call replaces another, which has the same key.
pub struct PostgresJsonInstructionProcessor<T> {
    pool: PgPool,
    types: PhantomData<fn(T)>,
}

/// Every decoder's JSON goes to the one table.
static JSON_KEYS: LazyLock<Mutex<SharedKeys<()>>> = LazyLock::new(|| SharedKeys::new().into());

impl<T> PostgresJsonInstructionProcessor<T> {
    /// Writes to `pool`, in which the migration has run.
    pub fn new(pool: PgPool) -> Self {
        warn_of_limits();
        Self { pool, types: PhantomData }
    }
}

impl<T: JsonValue> Processor<InstructionProcessorInputType<'_, T>>
    for PostgresJsonInstructionProcessor<T>
{
    async fn process(&mut self, input: &InstructionProcessorInputType<'_, T>) -> CarbonResult<()> {
        let call = input.metadata;
        let row = InstructionRow::from_parts(input.decoded_instruction.clone(), call.clone());
        INSTRUCTIONS.upsert(row, &self.pool).await?;
        JSON_KEYS.lock().unwrap_or_else(PoisonError::into_inner).stored((), call);
        Ok(())
    }
}

/// Registers these processors' metrics. A pipeline's `build` calls it.
pub fn register_postgres_metrics() {
    LazyLock::force(&ACCOUNTS);
    LazyLock::force(&INSTRUCTIONS);
    MetricsRegistry::global().register_counter(&REPLACED);
}

static ACCOUNTS: LazyLock<Meters> = LazyLock::new(|| Meters::of("accounts"));
static INSTRUCTIONS: LazyLock<Meters> = LazyLock::new(|| Meters::of("instructions"));

struct Meters {
    upserted: &'static Counter,
    failed: &'static Counter,
    milliseconds: &'static Histogram,
}

impl Meters {
    fn of(rows: &str) -> Self {
        let registry = MetricsRegistry::global();
        let name = |what| format!("postgres_{rows}_upsert_{what}");
        let buckets = [1.0, 5.0, 10.0, 25.0, 50.0, 100.0, 250.0, 500.0, 1000.0];
        Self {
            upserted: registry.counter(&name("upserted"), "Rows upserted"),
            failed: registry.counter(&name("failed"), "Upserts that failed"),
            milliseconds: registry.histogram(
                &name("duration_milliseconds"),
                "Time of an upsert",
                &buckets,
            ),
        }
    }

    async fn upsert(&self, row: impl Upsert, pool: &PgPool) -> CarbonResult<()> {
        let started = Instant::now();
        let upsert = row.upsert(pool);
        upsert.await.inspect_err(|_| self.failed.inc())?;
        self.upserted.inc();
        self.milliseconds.record(started.elapsed().as_secs_f64() * 1e3);
        Ok(())
    }
}

fn warn_of_limits() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        log::warn!(
            "the tables of carbon-core's `postgres` feature can lose rows: they have no checkpoint \
             or transaction, inner calls may share a key, a replay may bring back an account's older \
             state, and two decoders in one schema may clash over a name such as cpi_events; \
             carbon-store has none of these faults"
        );
    });
}
