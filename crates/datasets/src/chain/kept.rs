//! What the datasets of transactions share: a table, a selection, and the list of what they lack.

use carbon_core::{
    interest::{Interest, Wanted},
    trace::CallPath,
};
use carbon_table::{
    Cell, DatasetError, PreparedBlock, PreparedTransaction, Rows, Selection, TableSchema,
};

use crate::call_rows::{self, Head, TRUNCATED_FIT};

/// The position of a dataset's own table.
pub(super) const TABLE: usize = 0;
const TRUNCATED_LOGS: usize = 1;

/// The tables of one dataset, and whose rows they get.
#[derive(Debug, Clone)]
pub(super) struct Kept {
    pub(super) tables: [TableSchema; 2],
    pub(super) selection: Selection,
}

/// One of the datasets of transactions. Its number tells their rows apart in a table that they share.
#[derive(Clone, Copy)]
pub(super) enum Name {
    Transactions = 1,
    Balances = 2,
    Transfers = 3,
    Swaps = 4,
}

impl Kept {
    /// With wallets selected, the table is looked up by its `wallet_columns`.
    pub(super) fn new(
        mut table: TableSchema,
        wallet_columns: &[&'static str],
        selection: Selection,
    ) -> Self {
        if selection.wallets().is_some() {
            table.lookups = wallet_columns.to_vec();
        }
        Self { tables: [table, call_rows::truncated_logs()], selection }
    }
}

impl Name {
    pub(super) fn as_str(self) -> &'static str {
        match self {
            Self::Transactions => "transactions",
            Self::Balances => "balances",
            Self::Transfers => "transfers",
            Self::Swaps => "swaps",
        }
    }

    pub(super) fn interest(self) -> Interest {
        let failed = match self {
            Self::Transactions | Self::Balances => Wanted::Yes,
            Self::Transfers | Self::Swaps => Wanted::No,
        };
        Interest::all().with_votes(Wanted::No).with_failed(failed)
    }

    /// Notes that the node's record of `transaction` lacks what some of this dataset's rows need.
    pub(super) fn list_as_incomplete(
        self,
        block: &PreparedBlock,
        transaction: &PreparedTransaction,
        rows: &mut Rows,
    ) -> Result<(), DatasetError> {
        let metadata = transaction.metadata;
        let addresses = metadata.addresses();
        if !(metadata.has_unknown_keys() || block.keeps(transaction, addresses.clone(), addresses))
        {
            return Ok(());
        }
        let mut row = Head::of(metadata)?.row(&CallPath::default(), self as u32, TRUNCATED_FIT, 0);
        let call_index = Cell::Null;
        row.cells.extend([self.as_str().into(), call_index]);
        rows.push_row(TRUNCATED_LOGS, row)
    }
}

/// Whether the node gave every call of `transaction`, and every key.
pub(super) fn has_every_call(transaction: &PreparedTransaction) -> bool {
    let metadata = transaction.metadata;
    metadata.meta.inner_instructions.is_some() && !metadata.has_unknown_keys()
}

/// Defines a dataset of transactions. Its module gives `VERSION`, `WALLET_COLUMNS`, `table()` and
/// `extract(block, transaction, rows)`.
macro_rules! dataset {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone)]
        pub struct $name(kept::Kept);

        impl $name {
            /// Everyone's.
            pub fn all() -> Self {
                Self::selected(carbon_table::Selection::default())
            }

            /// Those of `wallets`, as owners or as accounts.
            pub fn of(wallets: impl IntoIterator<Item = solana_pubkey::Pubkey>) -> Self {
                Self::selected(carbon_table::Selection::default().with_wallets(wallets))
            }

            /// Those of some programs, wallets or mints.
            pub fn selected(selection: carbon_table::Selection) -> Self {
                Self(kept::Kept::new(table(), WALLET_COLUMNS, selection))
            }
        }

        impl carbon_table::Dataset for $name {
            fn id(&self) -> carbon_table::DatasetId {
                carbon_table::DatasetId::new(kept::Name::$name.as_str(), VERSION)
            }

            fn tables(&self) -> &[TableSchema] {
                &self.0.tables
            }

            fn interest(&self) -> carbon_table::Interest {
                kept::Name::$name.interest()
            }

            fn selection(&self) -> carbon_table::Selection {
                self.0.selection.clone()
            }

            fn extract(&self, block: &PreparedBlock, rows: &mut Rows) -> Result<(), DatasetError> {
                block.transactions.iter().try_for_each(|it| extract(block, it, rows))
            }
        }
    };
}

pub(super) use dataset;
