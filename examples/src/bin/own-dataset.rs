//! A dataset of your own: the fee of each transaction. Resuming and forks need no code of yours.
//!
//! Usage: `own-dataset RPC_URL FIRST_SLOT DATABASE`

use std::error::Error;

use carbon_indexer::{Indexer, Sources};
use carbon_rpc::Rpc;
use carbon_store::SqlStore;
use carbon_table::{
    Cell, ColumnType, Dataset, DatasetError, DatasetId, Interest, PreparedBlock, Rows, TableSchema,
};

struct Fees {
    tables: [TableSchema; 1],
}

impl Dataset for Fees {
    fn id(&self) -> DatasetId {
        DatasetId::new("fees", "1")
    }

    fn tables(&self) -> &[TableSchema] {
        &self.tables
    }

    fn interest(&self) -> Interest {
        Interest::all()
    }

    fn extract(&self, block: &PreparedBlock, rows: &mut Rows) -> Result<(), DatasetError> {
        for transaction in &block.transactions {
            let metadata = transaction.metadata;
            let signature = Cell::text(metadata.signature);
            rows.push(0, [signature, metadata.fee_payer.into(), metadata.meta.fee.into()])?;
        }
        Ok(())
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    env_logger::init();
    let [_, url, first_slot, database] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: own-dataset RPC_URL FIRST_SLOT DATABASE".into());
    };
    let key = [("signature", ColumnType::Text)];
    let others = [("payer", ColumnType::Text), ("lamports", ColumnType::Integer)];
    let fees = Fees { tables: [TableSchema::new("fees", &key, &others)] };

    let node = Sources::node(Rpc::new(url.as_str())?).confirmed();
    let indexer = Indexer::new(node).dataset(fees).from_slot(first_slot.parse()?);
    indexer.run(SqlStore::new(database)).await?;
    Ok(())
}
