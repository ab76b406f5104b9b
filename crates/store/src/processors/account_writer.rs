//! The pipes that keep programs' accounts in tables.

use std::{collections::HashMap, sync::Arc};

use carbon_core::{
    account::{AccountDecoder, AccountMetadata, AccountProcessorInputType, DecodedAccount},
    datasource::{AccountDeletion, AccountUpdate},
    error::CarbonResult,
    interest::{Interest, Wanted},
    processor::Processor,
    record::{RecordDecoder, RecordProcessorInputType},
    transaction::TransactionMetadata,
};
use carbon_datasets::AccountTables;
use carbon_idl::Decoder;
use carbon_table::ColumnType::{self, Integer, Text};
use carbon_table::{Column, TableKind, TableSchema};
use solana_account::Account;
use solana_pubkey::Pubkey;
use solana_signature::Signature;

use crate::commit::{
    accounts::{
        commit::{AccountChange, AccountSettings},
        doubts::Doubts,
        freshness::STALE,
        order::{AccountState, AccountWrite, Witness, touches},
        versions::HistoryTables,
    },
    writer::Writer,
};

const LEDGER: [(&str, ColumnType); 4] =
    [("pubkey", Text), ("slot", Integer), ("program", Text), ("table_name", Text)];

const VERSIONS: [(&str, ColumnType); 4] =
    [("pubkey", Text), ("slot", Integer), ("table_name", Text), ("digest", Text)];
/// A table of history has the key `pubkey, slot`.
const HISTORY_KEY_LENGTH: usize = 2;

/// Keeps the latest state of the accounts that a [`Decoder`]'s programs own.
///
/// An older write never replaces a newer one, nor revives a closed account.
#[derive(Debug, Clone)]
pub struct AccountWriter {
    pub(super) tables: Arc<AccountTables>,
    /// The position of the first of them among the writer's.
    first_table: usize,
    pub(crate) writer: Writer,
}

impl AccountWriter {
    /// Declares the tables that `decoder` needs.
    pub fn new(decoder: Decoder, writer: Writer) -> Self {
        let declare = |name: &str, columns: &[(&str, ColumnType)]| {
            let mut table = TableSchema::of_columns(name, name, Column::all_built_in(columns), 1);
            table.kind = TableKind::State;
            writer.declare(table)
        };
        let ledger = declare("carbon_accounts", &LEDGER);
        declare(STALE, &[("program", Text), ("slot", Integer)]);
        let programs = decoder.programs().map(ToString::to_string).collect();
        writer.staging().accounts = Some(AccountSettings {
            ledger,
            programs,
            doubts: None,
            writes_missed_up_to: None,
            history: None,
        });
        let tables = AccountTables::new(decoder);
        Self { first_table: writer.declare_all(tables.schemas()), tables: tables.into(), writer }
    }

    /// Keeps each version too. Every table of accounts gets a second, named with `_history`, which has
    /// a row for each slot that changed an account. Call it before the store is opened.
    #[must_use]
    pub fn with_history(self) -> Self {
        let name = "carbon_account_versions";
        let columns = Column::all_built_in(&VERSIONS);
        let mut versions = TableSchema::of_columns(name, name, columns, HISTORY_KEY_LENGTH);
        versions.kind = TableKind::State;
        let mut tables =
            HistoryTables { versions: self.writer.declare(versions), by_table: HashMap::new() };
        for (position, latest) in (self.first_table..).zip(self.tables.schemas()) {
            let mut history = latest.clone();
            history.identity += " history";
            history.name += "_history";
            history.key_length = HISTORY_KEY_LENGTH;
            tables.by_table.insert(position, self.writer.declare(history));
        }
        if let Some(accounts) = &mut self.writer.staging().accounts {
            accounts.history = Some(tables);
        }
        self
    }

    /// Starts to note the stored accounts that a transaction could write and no stream reported.
    /// Read those from a node, and [`stage`](Self::stage) what it says.
    pub fn doubts(&self) -> Doubts {
        let mut staging = self.writer.staging();
        let doubts = staging.accounts.as_mut().map(|it| it.doubts.get_or_insert_default().clone());
        doubts.unwrap_or_default()
    }

    /// Stages an account's state, whoever owns it. One of another program leaves the tables.
    pub fn stage(&self, update: &AccountUpdate) {
        let account = Some(&update.account).filter(|account| account.lamports > 0);
        self.stage_state(update.pubkey, update.slot, account, update.transaction_signature);
    }

    /// Has [`Status`](crate::Status) call the tables stale, from the next commit until a snapshot of
    /// `slot` or later has ended.
    pub fn writes_missed(&self, slot: u64) {
        if let Some(accounts) = &mut self.writer.staging().accounts {
            accounts.writes_missed_up_to = accounts.writes_missed_up_to.max(Some(slot));
        }
    }

    /// Stages the closing of every account of `program` that was last written before `slot`. Call it
    /// once all of a finalized snapshot at `slot` has been staged.
    pub fn snapshot_ended(&self, program: &Pubkey, slot: u64) {
        self.writer.stage_accounts(slot, AccountChange::SnapshotEnded(program.to_string()));
    }

    /// Says that the tables of `program` are whole as of `slot`. Call it once every write between their
    /// last snapshot and that slot has been staged.
    pub fn writes_replayed(&self, program: &Pubkey, slot: u64) {
        self.writer.stage_accounts(slot, AccountChange::WritesReplayed(program.to_string()));
    }

    fn stage_state(
        &self,
        pubkey: Pubkey,
        slot: u64,
        account: Option<&Account>,
        by: Option<Signature>,
    ) {
        let state = account.and_then(|account| {
            let (table, row) = self.tables.row(pubkey, slot, account)?;
            let table = self.first_table + table;
            Some(AccountState { program: account.owner.to_string(), table, row })
        });
        let witness = by.map_or(Witness::EndOfSlot, Witness::Transaction);
        self.writer.stage_accounts(
            slot,
            AccountChange::Write(AccountWrite { pubkey, slot, state, witness }),
        );
    }
}

impl AccountDecoder<'_> for AccountWriter {
    type AccountType = ();

    fn decode_account(&self, account: &Account) -> Option<DecodedAccount<()>> {
        Some(DecodedAccount::new(account, ()))
    }

    fn interest(&self) -> Option<Interest> {
        Some(Interest::all().with_owners(self.tables.decoder().programs().copied()))
    }
}

impl<T: Sync> Processor<AccountProcessorInputType<'_, T>> for AccountWriter {
    async fn process(&mut self, input: &AccountProcessorInputType<'_, T>) -> CarbonResult<()> {
        let AccountMetadata { pubkey, slot, transaction_signature } = *input.metadata;
        self.stage_state(pubkey, slot, Some(input.raw_account), transaction_signature);
        Ok(())
    }
}

impl Processor<AccountDeletion> for AccountWriter {
    async fn process(&mut self, deletion: &AccountDeletion) -> CarbonResult<()> {
        self.stage_state(deletion.pubkey, deletion.slot, None, deletion.transaction_signature);
        Ok(())
    }
}

/// The accounts that a transaction emptied.
impl RecordDecoder for AccountWriter {
    type Record = Pubkey;

    fn decode_records(
        &self,
        transaction: &TransactionMetadata,
        closed: &mut Vec<Pubkey>,
    ) -> CarbonResult<()> {
        closed.extend(touches(transaction).filter(|it| it.is_emptied).map(|it| it.pubkey));
        Ok(())
    }

    fn interest(&self) -> Option<Interest> {
        RecordDecoder::interest(self.tables.decoder()).map(|it| it.with_failed(Wanted::No))
    }
}

impl Processor<RecordProcessorInputType<'_, Pubkey>> for AccountWriter {
    async fn process(&mut self, input: &RecordProcessorInputType<'_, Pubkey>) -> CarbonResult<()> {
        let slot = input.metadata.slot;
        for &pubkey in input.records {
            let close = AccountWrite { pubkey, slot, state: None, witness: Witness::EarlierClose };
            self.writer.stage_accounts(slot, AccountChange::Write(close));
        }
        Ok(())
    }
}
