//! The pipes that keep programs' accounts in tables.

use std::{collections::HashMap, sync::Arc};

use carbon_core::{
    account::{AccountDecoder, AccountProcessorInputType, DecodedAccount},
    datasource::AccountDeletion,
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

use crate::{
    Cell,
    ColumnType::{self, Bytes, Decimal, Integer, Text},
    Writer,
    account_rows::AccountWrite,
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
const INDEX: [(&str, ColumnType); 4] =
    [("pubkey", Text), ("slot", Integer), ("program", Text), ("table_name", Text)];

/// Keeps the latest state of the accounts that a [`Decoder`]'s programs own.
///
/// An older write never replaces a newer one, nor revives a closed account.
#[derive(Debug, Clone)]
pub struct AccountWriter {
    decoder: Arc<Decoder>,
    /// By layout id.
    placements: Arc<HashMap<usize, Placement>>,
    undecoded: usize,
    writer: Writer,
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
        let index = shared("carbon_accounts", &INDEX);
        writer.staging().account_index = Some(index);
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

    /// Adds a pipe for the accounts' writes, and one that finds closes in the programs' transactions,
    /// since streams that select by owner leave most closes out.
    pub fn add_pipes(&self, builder: PipelineBuilder) -> PipelineBuilder {
        builder.account(self.clone(), self.clone()).records(self.clone(), self.clone())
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

    fn stage(&self, pubkey: &Pubkey, slot: u64, account: Option<&Account>) {
        let state =
            account.and_then(|it| Some((it.owner.to_string(), self.row(pubkey, slot, it)?)));
        self.writer.stage(
            slot,
            Change::Account(AccountWrite { pubkey: pubkey.to_string(), state, is_mid_slot: false }),
        );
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
        self.stage(&input.metadata.pubkey, input.metadata.slot, Some(input.raw_account));
        Ok(())
    }
}

impl Processor<AccountDeletion> for AccountWriter {
    async fn process(&mut self, deletion: &AccountDeletion) -> CarbonResult<()> {
        self.stage(&deletion.pubkey, deletion.slot, None);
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
        let balances = (0..=u8::MAX)
            .zip(transaction.meta.pre_balances.iter().zip(&transaction.meta.post_balances));
        let emptied = balances.filter(|&(_, (&before, &after))| before > 0 && after == 0);
        closed.extend(emptied.filter_map(|(at, _)| transaction.account_key(at)));
        Ok(())
    }

    fn interest(&self) -> Option<Interest> {
        RecordDecoder::interest(&*self.decoder).map(|it| it.with_failed(Wanted::No))
    }
}

impl Processor<RecordProcessorInputType<'_, Pubkey>> for AccountWriter {
    async fn process(&mut self, input: &RecordProcessorInputType<'_, Pubkey>) -> CarbonResult<()> {
        for pubkey in input.records {
            let close = AccountWrite { pubkey: pubkey.to_string(), state: None, is_mid_slot: true };
            self.writer.stage(input.metadata.slot, Change::Account(close));
        }
        Ok(())
    }
}
