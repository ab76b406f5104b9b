//! Whatever runs came before, the stored counts agree with the rows.

use std::{sync::Arc, time::Duration};

use carbon_store::{SqlStore, reader::Reader};
use carbon_table::{
    Column, ColumnType::Integer, Dataset, DatasetError, DatasetId, Interest, PreparedBlock, Rows,
    TableSchema,
};
use carbon_test_utils::TestDatabase;
use fastrand::Rng;

use super::{RandomRun, chain::Chain, rollups::carry_out};

const STEPS: usize = 12;
const ROWS_FOR_A_TRANSACTION: usize = 1_200;

/// Enough rows that counts are stored.
struct Many([TableSchema; 1]);

impl Many {
    fn new() -> Self {
        let columns = [("slot", Integer), ("number", Integer), ("block_time", Integer)];
        Self([TableSchema::of_columns("many", "many", Column::all_built_in(&columns), 2)])
    }
}

impl Dataset for Many {
    fn id(&self) -> DatasetId {
        DatasetId::new("many", "1")
    }

    fn tables(&self) -> &[TableSchema] {
        &self.0
    }

    fn interest(&self) -> Interest {
        Interest::all()
    }

    fn extract(&self, block: &PreparedBlock, rows: &mut Rows) -> Result<(), DatasetError> {
        let mut numbers = 0..(block.transactions.len() * ROWS_FOR_A_TRANSACTION) as u64;
        let time = block.transactions.first().and_then(|it| it.metadata.block_time);
        numbers.try_for_each(|number| rows.push(0, [number.into(), time.into()]))
    }
}

async fn status_and_rows_over_time_count_exactly_the_rows_after_any_runs(db: TestDatabase) {
    let mut rng = Rng::with_seed(11);
    let chain = Arc::new(Chain::new(rng.fork()));
    let reader = Reader::new(db.target(), Duration::from_secs(60));
    let number = |sql: &str| db.lines(sql).concat().parse::<u64>().unwrap();
    let mut most_chunks = 0;
    for _ in 0..STEPS {
        let run = RandomRun {
            idls: Vec::new(),
            keeps_only_sales: false,
            ..RandomRun::new(&mut rng, &chain)
        };
        println!("{run:?}");
        carry_out(&run, run.indexer(&chain).dataset(Many::new()), &db, &chain).await;

        let rows = number("SELECT count(*) FROM many");
        assert_eq!(SqlStore::status(db.target()).unwrap().tables["many"].rows, rows);
        let (periods, seconds) = reader.rows_over_time(3).unwrap();
        assert_eq!(periods.values().sum::<u64>(), rows);
        for (start, rows) in periods {
            let within = format!("block_time >= {start} AND block_time < {}", start + seconds);
            assert_eq!(number(&format!("SELECT count(*) FROM many WHERE {within}")), rows);
        }
        most_chunks = most_chunks.max(number("SELECT count(*) FROM carbon_counts"));
        chain.grow();
    }
    assert!(most_chunks >= 3, "only {most_chunks} counts were stored");
}

carbon_test_utils::in_both_stores!(status_and_rows_over_time_count_exactly_the_rows_after_any_runs);
