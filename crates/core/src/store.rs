//! The contract between a pipeline and the database that it commits to.

use std::{collections::BTreeSet, ops::RangeInclusive};

use async_trait::async_trait;

use crate::{
    call::CallId,
    checkpoint::Checkpoint,
    error::{CarbonResult, Error},
    interest::Interest,
};

/// Keeps processors' rows and the checkpoint in step.
///
/// The pipeline owns the store. Processors stage rows through a writer that the store hands out,
/// and the pipeline commits them between blocks.
#[async_trait]
pub trait Store: Send + Sync {
    /// Prepares the store, fences `cursor`'s earlier writers and returns its checkpoint.
    ///
    /// A pipeline with no linked source has no cursor: its rows are inserted by key.
    ///
    /// # Errors
    ///
    /// Fails if resuming would leave a hole: see [`Cursor::additions`].
    async fn open(&mut self, cursor: Option<&Cursor>) -> CarbonResult<Checkpoint>;

    /// How many rows await a commit.
    fn staged(&self) -> usize;

    /// Forgets the staged rows of `slot`, whose processing did not finish.
    fn discard(&mut self, slot: u64);

    /// Forgets the rows that were staged while [`CallId::current`] was `call`, which failed.
    ///
    /// # Errors
    ///
    /// A store that cannot tell them from the others fails, which halts the run.
    fn discard_call(&mut self, _call: CallId) -> CarbonResult<()> {
        match self.staged() {
            0 => Ok(()),
            _ => Err(Error::Custom("this store cannot discard one call's rows".into())),
        }
    }

    /// Forgets all staged rows, since the run has ended without committing `slots`. A later run
    /// reads those again.
    fn discard_uncommitted(&mut self, slots: &BTreeSet<u64>) {
        slots.iter().for_each(|&slot| self.discard(slot));
    }

    /// Writes the staged rows and `progress` in one transaction. Safe to repeat.
    ///
    /// # Errors
    ///
    /// Fails if another writer has opened the cursor since this one did.
    async fn commit(&mut self, progress: &Progress) -> CarbonResult<()>;

    /// Undoes the committed blocks above `checkpoint`'s tip and saves it, in one transaction.
    async fn rollback(&mut self, checkpoint: &Checkpoint) -> CarbonResult<()>;

    /// Removes what a [link](crate::pipeline::PipelineLink) fed of `slots`, which lost a fork.
    ///
    /// # Errors
    ///
    /// Fails if some of that cannot be undone.
    async fn remove_fed(&mut self, slots: RangeInclusive<u64>) -> CarbonResult<()> {
        let (first, last) = slots.into_inner();
        log::error!(
            "this store cannot undo a linked pipeline's fork, so it keeps any rows of slots {first} to {last}"
        );
        Ok(())
    }

    /// Notes that the run was told to stop, or failed, before its sources had ended.
    fn stopped_early(&mut self) {}
}

/// What a commit covers.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// Where the cursor stands afterwards, if it moved.
    pub checkpoint: Option<Checkpoint>,
    /// The slots of unlinked blocks and plain updates.
    pub loose_slots: BTreeSet<u64>,
    /// The chain's tip, if a source knows it.
    pub chain_tip: Option<u64>,
}

/// A named place on the chain, and a fingerprint of what is indexed there.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cursor {
    name: String,
    fingerprint: BTreeSet<String>,
}

impl Cursor {
    /// The cursor `name` of a pipeline that wants `interest`.
    pub fn new(name: impl Into<String>, interest: &Interest) -> Self {
        let mut fingerprint = BTreeSet::new();
        for (kind, keys) in [("program", interest.programs()), ("owner", interest.owners())] {
            match keys {
                Some(keys) => fingerprint.extend(keys.iter().map(|key| format!("{kind} {key}"))),
                None => fingerprint.extend([format!("{kind} *")]),
            }
        }
        fingerprint.insert(match interest.slots().into_inner() {
            (0, u64::MAX) => "slots *".to_owned(),
            (first, last) => format!("slots {first} to {last}"),
        });
        fingerprint.extend(interest.wants_failed().then(|| "failed transactions".to_owned()));
        fingerprint.extend(interest.wants_votes().then(|| "vote transactions".to_owned()));
        Self { name: name.into(), fingerprint }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// One label for each thing that is indexed.
    pub fn fingerprint(&self) -> &BTreeSet<String> {
        &self.fingerprint
    }

    /// What is indexed now and was not under the `saved` fingerprint, so has no history.
    pub fn additions(&self, saved: &BTreeSet<String>) -> Vec<&str> {
        let covered = |label: &str| {
            saved.contains(label)
                || label
                    .split_once(' ')
                    .is_some_and(|(kind, _)| saved.contains(&format!("{kind} *")))
        };
        self.fingerprint.iter().map(String::as_str).filter(|label| !covered(label)).collect()
    }
}
