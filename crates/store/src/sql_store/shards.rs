//! A pipeline's backfill in shards.

use std::ops::RangeInclusive;

use carbon_core::{error::CarbonResult, store::Cursor};

use crate::{
    db,
    error::Cause,
    held::shards::{self, Shards},
    sql_store::SqlStore,
};

/// The store must be open for each of these.
impl SqlStore {
    /// The state of `cursor`'s shards. `None` if there is no such cursor.
    ///
    /// # Errors
    ///
    /// Fails if the database does.
    pub async fn shards(&self, cursor: &str) -> CarbonResult<Option<Shards>> {
        let cursor = cursor.to_owned();
        self.in_session(move |session, _| {
            db::read(&mut *session.db, |db| shards::read(db, &cursor))
        })
        .await
    }

    /// Checks that what `cursor` and its shards hold already has its programs and failed transactions.
    ///
    /// # Errors
    ///
    /// Fails, naming what is missing, if not.
    pub async fn check_shards(&self, cursor: Cursor) -> CarbonResult<()> {
        self.in_session(move |session, _| {
            db::read(&mut *session.db, |db| shards::check(db, &cursor))
        })
        .await
    }

    /// Moves `cursor`, which starts at `first_slot` if it is new, over the finished shards that
    /// come next.
    ///
    /// # Errors
    ///
    /// Fails if a shard's first block does not build on the last one before it, or if the cursor
    /// neither holds nor directly precedes `first_slot`.
    pub async fn join_shards(&self, cursor: &str, first_slot: u64) -> CarbonResult<Shards> {
        let cursor = cursor.to_owned();
        self.in_session(move |session, _| {
            db::write(&mut *session.db, |db| shards::join(db, &cursor, first_slot))
        })
        .await
    }

    /// Notes that the pipeline which opened this store has read all of `slots`.
    ///
    /// # Errors
    ///
    /// Fails unless it read linked, finalized blocks of just that range, was not stopped, and still
    /// has its cursor.
    pub async fn finish_shard(&self, slots: &RangeInclusive<u64>) -> CarbonResult<()> {
        let (first, last) = slots.clone().into_inner();
        self.in_session(move |session, writer| {
            if writer.staging().stopped_early {
                let cause = format!("the run was stopped before it had read all of slots {first} to {last}");
                return Err(Cause::Refused(cause));
            }
            let lease = session.lease.as_ref().ok_or(Cause::NoCursor)?;
            db::write(&mut *session.db, |db| {
                let held = lease.load(db)?;
                let is_in_range = held.first_slot().is_none_or(|it| it == first)
                    && held.tip().is_none_or(|tip| tip.slot <= last);
                if !(is_in_range && held.is_proven() && held.unfinalized().is_empty()) {
                    let cause = format!("a shard's source must give the linked, finalized blocks of slots {first} to {last}");
                    return Err(Cause::Refused(cause));
                }
                lease.update(db, "first_slot = $3, end_slot = $4", [first.into(), last.into()])
            })
        })
        .await
    }

    /// Whether another writer has opened this store's cursor since it did.
    pub async fn is_fenced(&self) -> bool {
        let check = self.in_session(|session, _| {
            let loaded = session
                .lease
                .as_ref()
                .map(|lease| db::write(&mut *session.db, |db| lease.load(db)));
            Ok(matches!(loaded, Some(Err(Cause::Fenced(_)))))
        });
        check.await.unwrap_or(false)
    }
}
