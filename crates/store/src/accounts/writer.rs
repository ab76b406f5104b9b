//! The pipes that keep programs' accounts in tables.

use std::{collections::HashMap, sync::Arc};

use carbon_core::{
    account::{AccountDecoder, AccountMetadata, AccountProcessorInputType, DecodedAccount},
    datasource::{AccountDeletion, AccountUpdate},
    error::CarbonResult,
    interest::{Interest, Wanted},
    pipeline::PipelineBuilder,
    processor::Processor,
    record::{RecordDecoder, RecordProcessorInputType},
    transaction::TransactionMetadata,
};
use carbon_idl::{Decoder, Fit, model::Kind};
use solana_account::Account;
use solana_pubkey::Pubkey;
use solana_signature::Signature;

use super::{
    Doubts,
    commit::AccountSettings,
    freshness::STALE,
    order::{AccountState, AccountWrite, Witness},
    pipes::{DeletionPipe, TransactionPipe, touches},
};
use crate::{
    Cell,
    ColumnType::{self, Bytes, Decimal, Integer, Text},
    Writer,
    record_tables::{Placement, column_type, groups, place},
    record_writer::cell,
    table::{Column, Owner, Row, Table},
    writer::Change,
};

const HEAD: [(&str, ColumnType); 5] = [
    ("pubkey", Text),
    ("slot", Integer),
    ("lamports", Decimal(20)),
    ("fit", Text),
    ("raw_data", Bytes),
];
const LEDGER: [(&str, ColumnType); 4] =
    [("pubkey", Text), ("slot", Integer), ("program", Text), ("table_name", Text)];

/// Keeps the latest state of the accounts that a [`Decoder`]'s programs own.
///
/// An older write never replaces a newer one, nor revives a closed account.
#[derive(Debug, Clone)]
pub struct AccountWriter {
    pub(crate) decoder: Arc<Decoder>,
    /// By layout id.
    placements: Arc<HashMap<usize, Placement>>,
    undecoded: usize,
    pub(crate) writer: Writer,
}

impl AccountWriter {
    /// Declares the tables that `decoder` needs.
    pub fn new(decoder: Decoder, writer: Writer) -> Self {
        let declare = |identity: &str, name: &str, program, columns| {
            let (identity, name) = (identity.into(), name.into());
            writer.declare(Table {
                identity,
                name,
                program,
                columns,
                key_length: 1,
                has_view: false,
                owner: Owner::State,
            })
        };
        let shared = |name, columns: &[(&str, ColumnType)]| {
            declare(name, name, None, columns.iter().copied().map(Column::built_in).collect())
        };
        let ledger = shared("carbon_accounts", &LEDGER);
        let programs = decoder.programs().map(ToString::to_string).collect();
        writer.staging().accounts =
            Some(AccountSettings { ledger, programs, doubts: None, writes_missed_up_to: None });
        shared(STALE, &[("program", Text), ("slot", Integer)]);
        let undecoded = shared(
            "carbon_undecoded_accounts",
            &[&HEAD[..], &[("program", Text), ("reason", Text)]].concat(),
        );

        let mut placements = HashMap::new();
        for (identity, name, versions) in groups(&decoder, |kind| kind == Kind::Account) {
            let mut columns: Vec<_> = HEAD.map(Column::built_in).into();
            let mut positions = Vec::new();
            for layout in versions.iter().rev() {
                let fields =
                    layout.fields.iter().map(|field| (&*field.name, column_type(&field.ty)));
                positions.push((layout.id, place(&mut columns, "arg", fields)));
            }
            let (width, table) = (
                columns.len(),
                declare(&identity, &name, Some(versions[0].program.to_string()), columns),
            );
            placements.extend(positions.into_iter().map(|(id, fields)| {
                (id, Placement { table, width, fields, accounts: Vec::new() })
            }));
        }
        Self { decoder: decoder.into(), placements: placements.into(), undecoded, writer }
    }

    /// Adds pipes for the accounts' writes and deletions, and one that finds closes in the programs'
    /// transactions, since streams that select by owner leave most closes out.
    pub fn add_pipes(&self, builder: PipelineBuilder) -> PipelineBuilder {
        let transactions = TransactionPipe(self.clone());
        let mut builder =
            builder.account(self.clone(), self.clone()).records(transactions.clone(), transactions);
        builder.account_deletion_pipes.push(Box::new(DeletionPipe(self.clone())));
        builder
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
        self.writer.stage(slot, Change::SnapshotEnded(program.to_string()));
    }

    fn row(&self, pubkey: &Pubkey, slot: u64, account: &Account) -> Option<Row> {
        let reading = self.decoder.account(&account.owner, slot, &account.data)?;
        let fit = reading.as_ref().map_or("undecoded", |decoded| decoded.fit().as_str());
        let raw = (fit != Fit::Exact.as_str()).then(|| account.data.clone());
        let mut cells =
            vec![(*pubkey).into(), slot.into(), account.lamports.into(), fit.into(), raw.into()];
        let table = match reading {
            Ok(decoded) => {
                let placement = self.placements.get(&decoded.layout.id)?;
                cells.resize(placement.width, Cell::Null);
                placement
                    .fields
                    .iter()
                    .zip(&decoded.fields)
                    .for_each(|(&at, value)| cells[at] = cell(value));
                placement.table
            }
            Err(undecoded) => {
                carbon_core::call::count_undecoded(&account.owner, undecoded.reason.as_str());
                cells.extend([account.owner.into(), undecoded.reason.as_str().into()]);
                self.undecoded
            }
        };
        Some(Row { table, slot, fit, call: None, cells })
    }

    fn stage_state(
        &self,
        pubkey: Pubkey,
        slot: u64,
        account: Option<&Account>,
        by: Option<Signature>,
    ) {
        let state = account.and_then(|account| {
            let row = self.row(&pubkey, slot, account)?;
            Some(AccountState { program: account.owner.to_string(), row })
        });
        let witness = by.map_or(Witness::EndOfSlot, Witness::Transaction);
        self.writer.stage(slot, Change::Account(AccountWrite { pubkey, slot, state, witness }));
    }
}

impl AccountDecoder<'_> for AccountWriter {
    type AccountType = ();

    fn decode_account(&self, account: &Account) -> Option<DecodedAccount<()>> {
        Some(DecodedAccount::new(account, ()))
    }

    fn interest(&self) -> Option<Interest> {
        Some(Interest::all().with_owners(self.decoder.programs().copied()))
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
        RecordDecoder::interest(&*self.decoder).map(|it| it.with_failed(Wanted::No))
    }
}

impl Processor<RecordProcessorInputType<'_, Pubkey>> for AccountWriter {
    async fn process(&mut self, input: &RecordProcessorInputType<'_, Pubkey>) -> CarbonResult<()> {
        let slot = input.metadata.slot;
        for &pubkey in input.records {
            let close = AccountWrite { pubkey, slot, state: None, witness: Witness::EarlierClose };
            self.writer.stage(slot, Change::Account(close));
        }
        Ok(())
    }
}
