//! The part of a commit that is about accounts.
use carbon_table::status::Tally;

use crate::{
    commit::{
        accounts::{
            doubts::{self, Doubts},
            freshness,
            order::{self, AccountWrite, Touches},
            rows::Accounts,
            versions::{History, HistoryTables},
        },
        undo::Undo,
    },
    error::Cause,
};

/// What an [`AccountWriter`](crate::AccountWriter) has told its store.
#[derive(Debug, Clone)]
pub(crate) struct AccountSettings {
    /// The position of `carbon_accounts` among the writer's tables.
    pub(crate) ledger: usize,
    pub(crate) programs: Vec<String>,
    /// Set once somebody reads them.
    pub(crate) doubts: Option<Doubts>,
    pub(crate) writes_missed_up_to: Option<u64>,
    /// Set if every version is kept.
    pub(crate) history: Option<HistoryTables>,
}

#[derive(Debug)]
pub(crate) enum AccountChange {
    Write(AccountWrite),
    Touches(Touches),
    /// Every account that this program had at the slot has been written.
    SnapshotEnded(String),
    /// So has every write from its last snapshot up to the slot.
    WritesReplayed(String),
}

/// What one session remembers between its commits.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct AccountMemory {
    noted_as_missed: Option<u64>,
    /// The newest slot of a write that gave way to a stored one.
    newest_ignored: Option<u64>,
    /// A fork may have undone the writes that a snapshot up to this slot gave way to. Its accounts
    /// then look as if it had lacked them, so it must close none.
    spoiled_up_to: Option<u64>,
}

impl AccountMemory {
    pub(crate) fn forked(&mut self) {
        self.spoiled_up_to = self.newest_ignored;
    }

    pub(crate) fn commit<'a>(
        &mut self,
        mut accounts: Accounts,
        settings: &AccountSettings,
        changes: impl Iterator<Item = (u64, &'a AccountChange)>,
        undo: &mut Undo,
    ) -> Result<Tally, Cause> {
        if let Some(slot) =
            settings.writes_missed_up_to.filter(|&it| Some(it) > self.noted_as_missed)
        {
            for program in &settings.programs {
                freshness::writes_missed(accounts.db, program, slot)?;
            }
            self.noted_as_missed = Some(slot);
        }
        let mut transactions = Vec::new();
        let mut writes = Vec::new();
        let mut snapshots = Vec::new();
        let mut replays = Vec::new();
        for (slot, change) in changes {
            match change {
                AccountChange::Touches(touches) => transactions.push((slot, touches)),
                AccountChange::Write(write) => writes.push(write),
                AccountChange::SnapshotEnded(program) => snapshots.push((slot, program)),
                AccountChange::WritesReplayed(program) => replays.push((slot, program)),
            }
        }
        let closes = order::closes(&transactions);
        writes.extend(&closes);

        let written = accounts.write(&writes, undo)?;
        if let Some(places) = &settings.history {
            History { db: accounts.db, tables: accounts.tables, places }.record(&writes, undo)?;
        }
        self.newest_ignored = self.newest_ignored.max(written.newest_ignored);
        if let Some(doubts) = &settings.doubts {
            doubts.settle(&writes);
            raise_doubts(&mut accounts, doubts, &transactions, &writes)?;
            written.contested.iter().for_each(|write| doubts.raise(write.pubkey, write.slot));
        }
        for (slot, program) in snapshots {
            if Some(slot) <= self.spoiled_up_to {
                log::warn!(
                    "a fork came during the snapshot of {program} at slot {slot}, so only a later one counts"
                );
                continue;
            }
            accounts.db.allow_long_statements()?;
            if let Some(places) = &settings.history {
                let gone = accounts.gone(program, slot);
                History { db: accounts.db, tables: accounts.tables, places }.close(&gone, slot)?;
            }
            accounts.reconcile(program, slot)?;
            accounts.forget_closed(&settings.programs, undo)?;
        }
        for (slot, program) in replays {
            // After a fork, the replay may lack writes that gave way to undone ones.
            if self.spoiled_up_to.is_none() {
                freshness::snapshot_taken(accounts.db, program, slot)?;
            }
        }
        Ok(written.tally)
    }
}

fn raise_doubts(
    accounts: &mut Accounts,
    doubts: &Doubts,
    transactions: &[(u64, &Touches)],
    writes: &[&AccountWrite],
) -> Result<(), Cause> {
    let touches = doubts::unexplained(transactions, writes);
    if touches.is_empty() {
        return Ok(());
    }
    for (pubkey, stored) in accounts.entries(touches.keys())? {
        let Some(touch) = touches.get(&pubkey) else { continue };
        let may_be_outdated =
            stored.slot < touch.slot || (stored.slot == touch.slot && touch.follows_a_write);
        if stored.table.is_some() && may_be_outdated {
            doubts.raise(pubkey, touch.slot);
        }
    }
    Ok(())
}
