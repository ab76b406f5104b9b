//! A program's calls, events and accounts, as its IDLs read them.

mod account_tables;
mod cells;
mod layouts;
mod record_tables;

use carbon_catalogue::UnknownProgram;
use carbon_core::{interest::Interest, record::RecordDecoder};
use carbon_idl::Decoder;
use carbon_table::{
    Dataset, DatasetError, DatasetId, PreparedBlock, Rows, TableSchema, snake_case,
};
use solana_pubkey::Pubkey;

pub use self::{
    account_tables::AccountTables,
    record_tables::{RecordTables, UNDECODED},
};

/// One program's calls and events, with a typed column for each field and account.
#[derive(Debug)]
pub struct ProgramDataset {
    id: DatasetId,
    address: Pubkey,
    decoder: Decoder,
    tables: RecordTables,
}

impl ProgramDataset {
    /// The dataset of the built-in program with this name or address.
    ///
    /// # Errors
    ///
    /// Suggests the nearest names.
    pub fn built_in(name_or_address: &str) -> Result<Self, UnknownProgram> {
        let program = carbon_catalogue::program(name_or_address)?;
        Ok(Self::new(&program.decoder(), program.address))
    }

    /// A dataset for each of the programs that `decoder` reads.
    pub fn all(decoder: &Decoder) -> Vec<Self> {
        decoder.programs().map(|address| Self::new(decoder, *address)).collect()
    }

    /// The dataset of the program at `address`, as `decoder` reads it.
    pub fn new(decoder: &Decoder, address: Pubkey) -> Self {
        let decoder = decoder.only(&address);
        let mut id = DatasetId::new(address.to_string(), decoder.reading_digest());
        id.title = decoder.layouts().next_back().map(|newest| snake_case(&newest.program_name));
        Self { id, address, tables: RecordTables::new(&decoder), decoder }
    }
}

impl Dataset for ProgramDataset {
    fn id(&self) -> DatasetId {
        self.id.clone()
    }

    fn tables(&self) -> &[TableSchema] {
        self.tables.schemas()
    }

    fn interest(&self) -> Interest {
        let declared = RecordDecoder::interest(&self.decoder).unwrap_or_else(Interest::all);
        Interest::all().with_programs([self.address]).with_votes(declared.votes())
    }

    fn extract(&self, block: &PreparedBlock, rows: &mut Rows) -> Result<(), DatasetError> {
        let mut records = Vec::new();
        for transaction in &block.transactions {
            records.clear();
            let metadata = transaction.metadata;
            let decoded = self.decoder.decode_calls(metadata, &transaction.calls, &mut records);
            decoded.map_err(|error| format!("{}: {}", metadata.signature, error.cause_text()))?;
            for (table, row) in self.tables.rows(metadata, &records)? {
                rows.push_row(table, row)?;
            }
        }
        Ok(())
    }
}
