//! Writing one Parquet file, by way of a temporary one.

use std::{collections::BTreeMap, fs::File, io::Seek, ops::Range};

use bytes::Bytes;
use carbon_bulk::{Failure, RowKind, RowKindCount, StoredTable};
use carbon_table::{Cell, Slots};
use parquet::{
    basic::{Compression, ZstdLevel},
    column::writer::ColumnCloseResult,
    file::{
        metadata::{KeyValue, SortingColumn},
        properties::{EnabledStatistics, WriterProperties},
        writer::SerializedFileWriter,
    },
};

use crate::{
    column_buffer::{ColumnBuffer, Misfit},
    columns,
    reader::{COUNTS_KEY, FileReader},
};

/// About what DuckDB and Spark scan as one piece.
const GROUP_ROWS: usize = 100_000;
/// A file whose row groups are this large is copied into a merged one as it is. Rows that are read
/// back wait in memory, so their groups are no larger.
const COPIED_GROUP_ROWS: usize = 20_000;
const ZSTD_LEVEL: i32 = 3;

/// Rows must be given in the order of their keys.
pub(crate) struct FileWriter<'a> {
    table: &'a StoredTable,
    out: SerializedFileWriter<File>,
    /// The rows of a group that is not yet full.
    waiting: Vec<Vec<Cell>>,
    counts: BTreeMap<RowKind, u64>,
    slots: Option<Slots>,
}

/// A whole file, to be read from its start.
pub(crate) struct Written {
    pub(crate) file: File,
    pub(crate) slots: Slots,
}

impl<'a> FileWriter<'a> {
    pub(crate) fn new(table: &'a StoredTable) -> Result<Self, Failure> {
        let by = |column_idx| SortingColumn { column_idx, descending: false, nulls_first: false };
        let properties = WriterProperties::builder()
            .set_compression(Compression::ZSTD(
                ZstdLevel::try_new(ZSTD_LEVEL).map_err(Failure::lasting)?,
            ))
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true)
            .set_sorting_columns(Some((0..).take(table.key_length).map(by).collect()));
        let file = tempfile::tempfile().map_err(temporary)?;
        let out =
            SerializedFileWriter::new(file, columns::schema(table)?, properties.build().into());
        Ok(Self {
            table,
            out: out.map_err(temporary)?,
            waiting: Vec::new(),
            counts: BTreeMap::new(),
            slots: None,
        })
    }

    /// Writes `rows` rows, whose cells are given by row and column.
    pub(crate) fn write<'c>(
        &mut self,
        rows: usize,
        cell: impl Fn(usize, usize) -> &'c Cell,
    ) -> Result<(), Failure> {
        let rows_in_a_group = rows.div_ceil(rows.div_ceil(GROUP_ROWS).max(1)).max(1);
        for start in (0..rows).step_by(rows_in_a_group) {
            self.write_group(start..rows.min(start + rows_in_a_group), &cell)?;
        }
        Ok(())
    }

    pub(crate) fn push(&mut self, row: Vec<Cell>) -> Result<(), Failure> {
        self.waiting.push(row);
        if self.waiting.len() < COPIED_GROUP_ROWS { Ok(()) } else { self.write_waiting() }
    }

    /// Adds all rows of a file of the same table, which are in `slots`.
    pub(crate) fn append(&mut self, file: Bytes, slots: Slots) -> Result<(), Failure> {
        let reader = FileReader::new(file.clone())?;
        let metadata = reader.metadata();
        let groups = metadata.row_groups();
        let is_large =
            metadata.file_metadata().num_rows() as usize >= groups.len() * COPIED_GROUP_ROWS;
        if !is_large || metadata.file_metadata().schema_descr() != self.out.schema_descr() {
            return reader.for_each_row(self.table, |row| self.push(row));
        }
        self.write_waiting()?;
        for group in groups {
            let mut copy = self.out.next_row_group().map_err(temporary)?;
            for column in group.columns() {
                let chunk = ColumnCloseResult {
                    bytes_written: column.compressed_size().unsigned_abs(),
                    rows_written: group.num_rows().unsigned_abs(),
                    metadata: column.clone(),
                    bloom_filter: None,
                    column_index: None,
                    offset_index: None,
                };
                copy.append_column(&file, chunk).map_err(temporary)?;
            }
            copy.close().map_err(temporary)?;
        }
        for RowKindCount { kind, rows } in crate::reader::counts(metadata)? {
            *self.counts.entry(kind).or_default() += rows;
        }
        self.note(slots);
        Ok(())
    }

    /// `None` if it was given no row.
    pub(crate) fn finish(mut self) -> Result<Option<Written>, Failure> {
        self.write_waiting()?;
        let Some(slots) = self.slots else { return Ok(None) };
        let counts =
            Vec::from_iter(self.counts.into_iter().map(|(kind, rows)| RowKindCount { kind, rows }));
        self.out.append_key_value_metadata(KeyValue::new(
            COUNTS_KEY.into(),
            serde_json::to_string(&counts)?,
        ));
        let mut file = self.out.into_inner().map_err(temporary)?;
        file.rewind().map_err(temporary)?;
        Ok(Some(Written { file, slots }))
    }

    fn write_waiting(&mut self) -> Result<(), Failure> {
        let rows = std::mem::take(&mut self.waiting);
        self.write(rows.len(), |row, column| &rows[row][column])
    }

    fn write_group<'c>(
        &mut self,
        rows: Range<usize>,
        cell: &impl Fn(usize, usize) -> &'c Cell,
    ) -> Result<(), Failure> {
        let mut buffers =
            Vec::from_iter(self.table.columns.iter().map(|it| ColumnBuffer::new(it.ty)));
        let kind_columns = self.table.kind_columns();
        for row in rows {
            for (column, buffer) in buffers.iter_mut().enumerate() {
                let cell = cell(row, column);
                buffer.push(cell).map_err(|Misfit| self.table.misfit(column, cell))?;
            }
            let kind = RowKind::of(kind_columns.iter().map(|&column| cell(row, column)));
            *self.counts.entry(kind).or_default() += 1;
            self.note(Slots::one(cell(row, 0).number().unwrap_or(0)));
        }

        let mut group = self.out.next_row_group().map_err(temporary)?;
        for buffer in buffers {
            let column = group.next_column().map_err(temporary)?;
            let mut column = column.expect("the file's schema was made from these columns");
            buffer.write(&mut column).map_err(Failure::lasting)?;
            column.close().map_err(temporary)?;
        }
        group.close().map(drop).map_err(temporary)
    }

    fn note(&mut self, slots: Slots) {
        self.slots = Some(self.slots.map_or(slots, |so_far| so_far.hull(slots)));
    }
}

pub(crate) fn temporary(cause: impl std::fmt::Display) -> Failure {
    Failure::Lasting(format!("cannot use a temporary file under TMPDIR: {cause}"))
}
