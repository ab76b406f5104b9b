//! Taking shards from the queue, one at a time.

use std::{
    ops::RangeInclusive,
    path::{Path, PathBuf},
    time::Duration,
};

use async_nats::jetstream::{AckKind, Message, consumer::pull, stream::Stream};
use carbon_core::{
    backoff::Backoff,
    error::{CarbonResult, Error},
    pipeline::PipelineBuilder,
    store::Store,
};
use carbon_store::SqlStore;
use futures::TryStreamExt;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::{
    address::Nats,
    cursor_ledger::PipelineFiller,
    jet::Jet,
    ledger::{Filled, Filler},
    plan::{self, FAILED, Order, Plan, STREAM, TO_DO},
};

const CONSUMER: &str = "workers";
/// A shard is given up after so many failed or silent workers.
const MAX_DELIVERIES: i64 = 5;
const RETRY_AFTER: Duration = Duration::from_secs(1);
const RESTS: Backoff = Backoff::new(u32::MAX, LOOK_EVERY, Duration::from_secs(60));
const LOOK_EVERY: Duration = Duration::from_millis(250);
const PULL_WAIT: Duration = Duration::from_secs(2);

/// Stores the shards of any [`Backfill`](crate::Backfill) that has its fingerprint.
///
/// Shards run in no order, so they suit processors whose output does not depend on it: rows by key,
/// sums and counts. Running balances, "the latest" of anything and state kept in memory do not.
#[derive(Debug)]
pub struct Worker {
    nats: Nats,
    database: PathBuf,
    fingerprint: String,
}

impl Worker {
    /// A worker into `database`, which must be the backfill's.
    pub fn new(nats: Nats, database: impl Into<PathBuf>, fingerprint: impl Into<String>) -> Self {
        Self { nats, database: database.into(), fingerprint: fingerprint.into() }
    }

    /// Waits for shards and works on them until `stop` is cancelled, and says how many it finished.
    ///
    /// `pipeline` is given a shard's slots, and the store whose writer its processors are to use. Its
    /// one source must give the linked, finalized blocks of those slots. The worker adds the store,
    /// the cursor and the token.
    ///
    /// # Errors
    ///
    /// Fails if the queue or the database stays unreachable, or if a backfill has another
    /// fingerprint or database. A shard's own failure is retried, and then left to the backfill to report.
    pub async fn run(
        &self,
        stop: &CancellationToken,
        pipeline: impl Fn(RangeInclusive<u64>, &SqlStore) -> CarbonResult<PipelineBuilder>,
    ) -> CarbonResult<u64> {
        let mut ledger = SqlStore::new(&self.database);
        ledger.open(None).await?;
        self.run_with(stop, PipelineFiller { database: &self.database, ledger, stop, pipeline })
            .await
    }

    /// The database.
    pub fn database(&self) -> &Path {
        &self.database
    }

    /// As [`run`](Self::run), where `filler` stores each shard, rather than a pipeline.
    ///
    /// # Errors
    ///
    /// As `run`.
    pub async fn run_with(
        &self,
        stop: &CancellationToken,
        filler: impl Filler,
    ) -> CarbonResult<u64> {
        let jet = Jet::connect(&self.nats).await?;
        let mut finished = 0;
        let mut failures_in_a_row = 0;
        while let Some(message) =
            stop.run_until_cancelled(self.next(&jet, &filler)).await.transpose()?
        {
            let Order { plan, slots } = serde_json::from_slice(&message.payload).map_err(|_| {
                jet.failure("a message on the queue is not a shard of this release")
            })?;
            let shard = Shard { jet: &jet, message, slots };
            self.admit(&plan, &filler).await?;
            if shard.deliveries() > MAX_DELIVERIES {
                shard.give_up("its last worker died, stopped or fell silent").await?;
                continue;
            }
            match shard.while_working(plan.timeout, filler.fill(&plan, shard.slots.clone())).await {
                Ok(Filled::Done) => {
                    log::info!("stored {}", plan::describe(&shard.slots));
                    shard.answer(AckKind::Ack).await;
                    finished += 1;
                    failures_in_a_row = 0;
                }
                Ok(Filled::DoneBefore) => shard.answer(AckKind::Ack).await,
                Ok(Filled::Stopped) => shard.answer(AckKind::Nak(None)).await,
                Ok(Filled::TakenOver) => {
                    log::warn!("{} went to another worker", plan::describe(&shard.slots));
                }
                Err(error) => {
                    shard.fail(&error.cause_text()).await?;
                    // The fault may be this worker's own, so it leaves the next tries to the others.
                    stop.run_until_cancelled(sleep(RESTS.delay(failures_in_a_row))).await;
                    failures_in_a_row += 1;
                }
            }
        }
        Ok(finished)
    }

    /// Refuses a plan that is not for this worker.
    async fn admit(&self, plan: &Plan, filler: &impl Filler) -> CarbonResult<()> {
        if plan.fingerprint != self.fingerprint {
            return Err(Error::Custom(format!(
                "this worker differs from the backfill on the queue: it has {}, and the backfill {}",
                self.fingerprint,
                plan.fingerprint.escape_debug(),
            )));
        }
        if filler.has_database_of(plan).await? {
            return Ok(());
        }
        let database = SqlStore::new(&self.database);
        Err(Error::Custom(format!("{database} is not the database of the backfill on the queue")))
    }

    async fn next(&self, jet: &Jet, filler: &impl Filler) -> CarbonResult<Message> {
        loop {
            if let Some(stream) = jet.stream(STREAM).await? {
                let plan = Plan::of(jet, &stream)?;
                self.admit(&plan, filler).await?;
                match pull(jet, &stream, &plan).await {
                    Ok(Some(message)) => return Ok(message),
                    Ok(None) => continue,
                    // As when the backfill ends. The stream's own look-up notices an outage.
                    Err(error) if jet.stream(STREAM).await?.is_some() => {
                        log::warn!("cannot take a shard: {error}")
                    }
                    Err(_) => {}
                }
            }
            sleep(LOOK_EVERY).await;
        }
    }
}

async fn pull(
    jet: &Jet,
    stream: &Stream,
    plan: &Plan,
) -> Result<Option<Message>, async_nats::Error> {
    let config = pull::Config {
        durable_name: Some(CONSUMER.into()),
        filter_subject: jet.subject(format_args!("{TO_DO}.*")),
        ack_wait: plan.timeout,
        ..pull::Config::default()
    };
    let consumer = stream.get_or_create_consumer(CONSUMER, config).await?;
    consumer.batch().max_messages(1).expires(PULL_WAIT).messages().await?.try_next().await
}

/// One delivery.
struct Shard<'a> {
    jet: &'a Jet,
    message: Message,
    slots: RangeInclusive<u64>,
}

impl Shard<'_> {
    fn deliveries(&self) -> i64 {
        self.message.info().map_or(1, |info| info.delivered)
    }

    /// A lost answer only brings the shard back, and the database says what is left of it.
    async fn answer(&self, kind: AckKind) {
        let sent = async {
            self.message.ack_with(kind).await?;
            Ok::<_, async_nats::Error>(self.jet.context().client().flush().await?)
        };
        let _ = tokio::time::timeout(PULL_WAIT, sent).await;
    }

    async fn while_working<T>(&self, timeout: Duration, work: impl Future<Output = T>) -> T {
        let heartbeat = async {
            loop {
                sleep(timeout / 4).await;
                self.answer(AckKind::Progress).await;
            }
        };
        tokio::select! {
            done = work => done,
            never = heartbeat => never,
        }
    }

    async fn fail(&self, cause: &str) -> CarbonResult<()> {
        log::warn!("{} failed: {cause}", plan::describe(&self.slots));
        if self.deliveries() >= MAX_DELIVERIES {
            return self.give_up(cause).await;
        }
        self.answer(AckKind::Nak(Some(RETRY_AFTER))).await;
        Ok(())
    }

    async fn give_up(&self, cause: &str) -> CarbonResult<()> {
        let subject = self.jet.subject(format_args!("{FAILED}.{}", self.slots.start()));
        let report =
            format!("{} failed {MAX_DELIVERIES} times: {cause:.2000}", plan::describe(&self.slots));
        let send = || async {
            self.jet.context().publish(subject.clone(), report.clone().into()).await?.await
        };
        self.jet.patiently("report a failed shard", send).await?;
        self.answer(AckKind::Ack).await;
        Ok(())
    }
}
