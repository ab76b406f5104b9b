//! Keeping the queue filled with the shards that the database lacks, and joining the finished ones.

use std::{
    collections::HashSet,
    num::NonZeroU64,
    ops::RangeInclusive,
    path::PathBuf,
    time::{Duration, SystemTime},
};

use async_nats::jetstream::{
    message::PublishMessage,
    stream::{Config, RetentionPolicy, Stream},
};
use carbon_core::{
    error::{CarbonResult, Error},
    interest::Interest,
};
use carbon_store::SqlStore;
use futures::TryStreamExt;
use serde_json::json;
use tokio::{sync::watch, time::Instant};

use crate::{
    address::Nats,
    cursor_ledger::CursorLedger,
    jet::Jet,
    ledger::{Ledger, ShardLeft},
    plan::{self, FAILED, Order, Plan, STREAM, TO_DO},
};

/// A server lists this many subjects in one reply.
const MAX_SHARDS: u64 = 100_000;
const JOIN_EVERY: Duration = Duration::from_millis(250);
const REFILL_EVERY: Duration = Duration::from_secs(10);

/// A range of finalized slots, for [`Worker`](crate::Worker)s to store.
#[derive(Debug)]
pub struct Backfill {
    nats: Nats,
    store: SqlStore,
    plan: Plan,
    interest: Option<Interest>,
    progress: watch::Sender<BackfillProgress>,
}

/// How far a backfill has come, earlier runs included.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct BackfillProgress {
    /// The slots that are stored or proven skipped.
    pub slots_done: u64,
    /// The slots that are not.
    pub slots_left: u64,
    /// The shards that are not finished.
    pub shards_left: u64,
}

impl Backfill {
    /// `slots` into `database`, in shards of 10,000, under the cursor `blocks-FIRST_SLOT`.
    ///
    /// Only workers with the same `fingerprint` take part. It should change whenever their output would.
    pub fn new(
        nats: Nats,
        database: impl Into<PathBuf>,
        slots: RangeInclusive<u64>,
        fingerprint: impl Into<String>,
    ) -> Self {
        let plan = Plan {
            cursor: format!("blocks-{}", slots.start()),
            slots,
            shard_slots: 10_000,
            fingerprint: fingerprint.into(),
            timeout: Duration::from_secs(30),
            database_id: None,
        };
        Self {
            nats,
            store: SqlStore::new(database),
            plan,
            interest: None,
            progress: watch::Sender::default(),
        }
    }

    /// Sets the slots in a shard.
    #[must_use]
    pub fn shard_slots(mut self, slots: NonZeroU64) -> Self {
        self.plan.shard_slots = slots.get();
        self
    }

    /// Sets the cursor that ends up holding the range, from which a pipeline can go on.
    #[must_use]
    pub fn cursor(mut self, name: impl Into<String>) -> Self {
        self.plan.cursor = name.into();
        self
    }

    /// Sets how long a worker may be silent before its shard goes to another; 30 s by default. A
    /// backfill that is resumed keeps the time that it began with.
    #[must_use]
    pub fn shard_timeout(mut self, timeout: Duration) -> Self {
        self.plan.timeout = timeout.max(Duration::from_secs(1));
        self
    }

    /// Refuses to pass over slots that were stored without the programs or the failed transactions
    /// of `interest`.
    #[must_use]
    pub fn requiring(self, interest: Interest) -> Self {
        Self { interest: Some(interest), ..self }
    }

    /// The slots.
    pub fn slots(&self) -> RangeInclusive<u64> {
        self.plan.slots.clone()
    }

    /// The database.
    pub fn store(&self) -> &SqlStore {
        &self.store
    }

    /// A live view of how far it has come.
    pub fn progress(&self) -> watch::Receiver<BackfillProgress> {
        self.progress.subscribe()
    }

    /// Returns once the whole range is stored and every seam is proven. It may be dropped at any
    /// point: the workers go on, and running it again resumes.
    ///
    /// # Errors
    ///
    /// Fails with the cause of a shard that keeps failing, on a seam that does not join, or if the
    /// queue is unreachable or holds another backfill.
    pub async fn run(mut self) -> CarbonResult<()> {
        let store = self.store.clone();
        let ledger = CursorLedger { store, required: self.interest.take(), shards: None };
        self.run_with(ledger).await
    }

    /// As [`run`](Self::run), where `ledger` says what is stored, rather than pipelines' cursors.
    ///
    /// # Errors
    ///
    /// As `run`.
    pub async fn run_with(mut self, mut ledger: impl Ledger) -> CarbonResult<()> {
        let (first, last) = self.plan.slots.clone().into_inner();
        if first > last
            || last >= i64::MAX.unsigned_abs()
            || (last - first) / self.plan.shard_slots >= MAX_SHARDS
        {
            return Err(Error::Custom(format!(
                "a backfill has 1 to {MAX_SHARDS} shards; check the slots, or make the shards larger"
            )));
        }
        let jet = Jet::connect(&self.nats).await?;
        self.plan.database_id = ledger.open(&self.plan).await?;
        let mut refilled = None::<Instant>;
        loop {
            // Before the database is read, since a shard leaves the queue only once it is stored.
            let is_due = refilled.is_none_or(|it| it.elapsed() > REFILL_EVERY);
            let queued = if is_due { Some(queued(&jet).await?) } else { None };
            let left = ledger.left(&self.plan).await?;
            self.report(&left);
            if left.is_empty() {
                return self.clear_up(&jet).await;
            }
            let stream = self.stream(&jet).await?;
            if refilled.is_none() {
                let failures = jet.subject(format_args!("{FAILED}.*"));
                jet.patiently("clear old failures", || async {
                    stream.purge().filter(&failures).await
                })
                .await?;
            }
            check_for_failures(&jet, &stream).await?;
            if let Some(queued) = queued {
                self.refill(&jet, &left, &queued).await?;
                refilled = Some(Instant::now());
            }
            tokio::time::sleep(JOIN_EVERY).await;
        }
    }

    fn report(&self, left: &[ShardLeft]) {
        let slots_left = left.iter().map(|shard| shard.slots_left).sum();
        let slots_done = self.plan.slots.end() + 1 - self.plan.slots.start() - slots_left;
        let shards_left = left.len() as u64;
        self.progress.send_replace(BackfillProgress { slots_done, slots_left, shards_left });
    }

    fn is_own(&self, plan: &Plan) -> bool {
        // A plan from before databases had ids may be resumed.
        let database_id = plan.database_id.as_ref().and(self.plan.database_id.clone());
        *plan == Plan { timeout: plan.timeout, database_id, ..self.plan.clone() }
    }

    async fn stream(&self, jet: &Jet) -> CarbonResult<Stream> {
        let config = Config {
            description: Some(json!(self.plan).to_string()),
            subjects: vec![jet.subject(format_args!("{STREAM}.>"))],
            retention: RetentionPolicy::WorkQueue,
            ..Config::default()
        };
        let stream = jet.stream_or_new(STREAM, config).await?;
        let plan = Plan::of(jet, &stream)?;
        if self.is_own(&plan) {
            return Ok(stream);
        }
        Err(jet.failure(format_args!(
            "the queue holds another backfill, of {} in shards of {} with {}; finish that, delete the \
             stream {}, or name another queue at the end of the URL",
            plan::describe(&plan.slots), plan.shard_slots, plan.fingerprint.escape_debug(), jet.stream_name(STREAM),
        )))
    }

    async fn refill(
        &self,
        jet: &Jet,
        left: &[ShardLeft],
        queued: &HashSet<String>,
    ) -> CarbonResult<()> {
        for ShardLeft { slots, .. } in left {
            let to_do = jet.subject(format_args!("{TO_DO}.{}", slots.start()));
            if !queued.contains(&to_do) {
                let order =
                    json!(Order { plan: self.plan.clone(), slots: slots.clone() }).to_string();
                // The id makes a repeat harmless. Two orders would have two workers fence each other.
                let id = format!("{to_do}@{:?}", SystemTime::now());
                let send = || async {
                    let message =
                        PublishMessage::build().payload(order.clone().into()).message_id(&id);
                    jet.context().send_publish(to_do.clone(), message).await?.await
                };
                jet.patiently("queue a shard", send).await?;
            }
        }
        Ok(())
    }

    /// Frees the queue for the next backfill.
    async fn clear_up(&self, jet: &Jet) -> CarbonResult<()> {
        let own = jet
            .stream(STREAM)
            .await?
            .filter(|it| Plan::of(jet, it).is_ok_and(|plan| self.is_own(&plan)));
        if own.is_some()
            && let Err(error) = jet.context().delete_stream(jet.stream_name(STREAM)).await
        {
            log::warn!("the backfill is done, but its stream may not have been deleted: {error}");
        }
        Ok(())
    }
}

/// The subjects of the shards that are waiting or being worked on.
async fn queued(jet: &Jet) -> CarbonResult<HashSet<String>> {
    let Some(stream) = jet.stream(STREAM).await? else { return Ok(HashSet::new()) };
    let filter = jet.subject(format_args!("{TO_DO}.*"));
    jet.patiently("list the shards", || async {
        stream.info_with_subjects(&filter).await?.map_ok(|(subject, _)| subject).try_collect().await
    })
    .await
}

async fn check_for_failures(jet: &Jet, stream: &Stream) -> CarbonResult<()> {
    let failures = jet.subject(format_args!("{FAILED}.*"));
    let Some(failure) = jet.message(|| stream.get_last_raw_message_by_subject(&failures)).await?
    else {
        return Ok(());
    };
    let cause = String::from_utf8_lossy(&failure.payload).replace(char::is_control, " ");
    Err(Error::Custom(format!(
        "{cause}. The other shards go on; run the backfill again to retry this one"
    )))
}
