//! Reading and changing the manifest, and publishing what it says is left.

use std::{sync::Arc, time::Duration};

use carbon_core::backoff::Backoff;
use uuid::Uuid;

use crate::{
    Failure, Storage,
    manifest::{FORMAT, Manifest, Pending},
};

/// For about five minutes.
const PATIENT: Backoff = Backoff::new(72, Duration::from_millis(50), Duration::from_secs(5));
/// For a first request, whose failure is more likely a mistake than an outage.
const BRIEF: Backoff = PATIENT.with_max_retries(5);
/// Between tries at a manifest that other writers get first.
pub(crate) const CONTENDED: Backoff =
    Backoff::new(1_000, Duration::from_millis(5), Duration::from_millis(500));
const MARKS_KEPT: usize = 256;

#[derive(Clone)]
pub(crate) struct Ledger {
    pub(crate) storage: Arc<dyn Storage>,
    backoff: Backoff,
}

impl Ledger {
    pub(crate) fn new(storage: impl Storage) -> Self {
        Self { storage: Arc::new(storage), backoff: PATIENT }
    }

    /// The same, for a first request.
    pub(crate) fn briefly(&self) -> Self {
        Self { backoff: BRIEF, ..self.clone() }
    }

    /// Repeats `step` while it fails in a way that may pass.
    pub(crate) async fn retrying<T, Step>(&self, step: impl Fn() -> Step) -> Result<T, Failure>
    where
        Step: Future<Output = Result<T, Failure>>,
    {
        let mut waits = self.backoff.waits();
        loop {
            match (step().await, waits.next()) {
                (Err(Failure::Passing(cause)), Some(wait)) => {
                    if self.backoff != BRIEF {
                        log::warn!("{}: {cause}; trying again", self.storage);
                    }
                    tokio::time::sleep(wait).await;
                }
                (outcome, _) => return outcome,
            }
        }
    }

    /// The newest manifest. Its version is 0 if there is none yet.
    pub(crate) async fn read(&self) -> Result<Manifest, Failure> {
        match self.retrying(|| self.storage.read_manifest()).await? {
            Some(json) => Manifest::parse(&json),
            None => Ok(Manifest::default()),
        }
    }

    /// Applies `change` to the newest manifest exactly once, and returns the result, or a later one.
    pub(crate) async fn update(
        &self,
        mut change: impl FnMut(&mut Manifest) -> Result<(), Failure>,
    ) -> Result<Manifest, Failure> {
        let mark = Uuid::new_v4().simple().to_string();
        let mut waits = CONTENDED.waits();
        loop {
            let old = self.read().await?;
            let mut new = old.clone();
            change(&mut new)?;
            if new == old && old.version > 0 {
                return Ok(old);
            }
            if old.version == 0 {
                new.id.clone_from(&mark);
            }
            new.format = FORMAT;
            new.version += 1;
            new.marks.push_front(mark.clone());
            new.marks.truncate(MARKS_KEPT);
            let json = serde_json::to_vec(&new)?;
            self.retrying(|| self.storage.write_manifest(new.version, &json)).await?;

            let latest = self.read().await?;
            if latest.marks.contains(&mark) {
                return Ok(latest);
            }
            if latest.version.saturating_sub(new.version) >= MARKS_KEPT as u64
                || !waits.wait().await
            {
                return Err(Failure::lasting(
                    "other writers change its manifest too often for this one; start it again, to resume",
                ));
            }
        }
    }

    /// Publishes all that is pending in `manifest`, whoever committed it.
    pub(crate) async fn publish_all(&self, manifest: &Manifest) -> Result<(), Failure> {
        for pending in &manifest.pending {
            self.publish(pending).await?;
        }
        Ok(())
    }

    pub(crate) async fn publish(&self, Pending { id, plan, .. }: &Pending) -> Result<(), Failure> {
        self.retrying(|| self.storage.publish(id, plan)).await?;
        let note = |manifest: &mut Manifest| {
            manifest.note_published(id);
            Ok(())
        };
        self.update(note).await?;
        self.discard(id).await
    }

    pub(crate) async fn discard(&self, id: &str) -> Result<(), Failure> {
        self.retrying(|| self.storage.discard(id)).await
    }

    /// Removes what was staged by writers that can no longer commit it.
    pub(crate) async fn discard_abandoned(&self) -> Result<(), Failure> {
        // Listed first, since a writer is in the manifest before it stages anything.
        let staged = self.retrying(|| self.storage.staged()).await?;
        let manifest = self.read().await?;
        for id in staged.iter().filter(|id| !manifest.needs(id)) {
            self.discard(id).await?;
        }
        Ok(())
    }
}
