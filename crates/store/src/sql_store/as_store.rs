//! The store of a pipeline.

use std::{collections::BTreeSet, ops::RangeInclusive};

use async_trait::async_trait;
use carbon_core::{
    call::CallId,
    checkpoint::Checkpoint,
    error::CarbonResult,
    store::{Cursor, Progress, Store},
};
use carbon_table::Slots;

use crate::{commit::session::Commit, sql_store::SqlStore};

#[async_trait]
impl Store for SqlStore {
    async fn open(&mut self, cursor: Option<&Cursor>) -> CarbonResult<Checkpoint> {
        Ok(self.open_session(cursor.cloned()).await?)
    }

    fn staged(&self) -> usize {
        let staging = self.writer.staging();
        staging.rows.len() + staging.changes.len()
    }

    fn discard(&mut self, slot: u64) {
        self.writer.staging().discard(|staged_in, _| staged_in == slot);
    }

    fn discard_call(&mut self, call: CallId) -> CarbonResult<()> {
        self.writer.staging().discard(|_, staged_by| staged_by == Some(call));
        Ok(())
    }

    fn discard_uncommitted(&mut self, _: &BTreeSet<u64>) {
        self.writer.staging().discard(|_, _| true);
    }

    async fn commit(&mut self, progress: &Progress) -> CarbonResult<()> {
        let commit = Commit { progress: progress.clone(), ..Commit::default() };
        Ok(self.commit_up_to(u64::MAX, commit).await?)
    }

    async fn rollback(&mut self, checkpoint: &Checkpoint) -> CarbonResult<()> {
        let checkpoint = checkpoint.clone();
        self.in_session(move |session, writer| session.rollback(&checkpoint, writer)).await
    }

    async fn remove_fed(&mut self, slots: RangeInclusive<u64>) -> CarbonResult<()> {
        let Some(slots) = Slots::new(*slots.start(), *slots.end()) else { return Ok(()) };
        self.in_session(move |session, writer| session.remove_fed(slots, writer)).await
    }

    fn stopped_early(&mut self) {
        self.writer.staging().stopped_early = true;
    }
}
