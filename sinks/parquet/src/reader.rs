//! Reading our own files back.

use bytes::Bytes;
use carbon_bulk::{Failure, RowKindCount, StoredTable};
use carbon_table::Cell;
use parquet::file::{
    metadata::ParquetMetaData,
    reader::{FileReader as _, SerializedFileReader},
};

use crate::columns;

/// The key under which a file's footer has its counts of rows, so that a status need read no more.
pub(crate) const COUNTS_KEY: &str = "carbon.counts";

pub(crate) struct FileReader(SerializedFileReader<Bytes>);

impl FileReader {
    pub(crate) fn new(file: Bytes) -> Result<Self, Failure> {
        SerializedFileReader::new(file).map(Self).map_err(damaged)
    }

    pub(crate) fn metadata(&self) -> &ParquetMetaData {
        self.0.metadata()
    }

    /// Each row has a cell for each column of `table`, which may have gained some since.
    pub(crate) fn for_each_row(
        &self,
        table: &StoredTable,
        mut take: impl FnMut(Vec<Cell>) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let own = self.metadata().file_metadata().schema_descr().columns();
        let is_older_or_same = own.len() <= table.columns.len()
            && own.iter().zip(&table.columns).all(|(own, column)| own.name() == column.name);
        if !is_older_or_same {
            return Err(damaged("its columns are not its table's"));
        }
        for row in self.0.get_row_iter(None).map_err(damaged)? {
            let mut cells = Vec::with_capacity(table.columns.len());
            for ((_, field), column) in
                row.map_err(damaged)?.into_columns().into_iter().zip(&table.columns)
            {
                cells.push(columns::read(field, column.ty).ok_or_else(|| damaged(&column.name))?);
            }
            cells.resize(table.columns.len(), Cell::Null);
            take(cells)?;
        }
        Ok(())
    }
}

pub(crate) fn counts(metadata: &ParquetMetaData) -> Result<Vec<RowKindCount>, Failure> {
    let mut pairs = metadata.file_metadata().key_value_metadata().into_iter().flatten();
    let json = pairs.find(|pair| pair.key == COUNTS_KEY).and_then(|pair| pair.value.as_deref());
    serde_json::from_str(json.unwrap_or_default()).map_err(damaged)
}

pub(crate) fn damaged(cause: impl std::fmt::Display) -> Failure {
    Failure::Lasting(format!("a file is damaged: {cause}"))
}
