//! The values of one column of a row group, side by side in memory.
//!
//! Rows lie scattered over the heap, so it pays to visit each once, and not once for each column.

use bytes::Bytes;
use carbon_table::{Cell, ColumnType};
use parquet::{
    data_type::{BoolType, ByteArray, ByteArrayType, DoubleType, Int64Type},
    errors::ParquetError,
    file::writer::SerializedColumnWriter,
};

use crate::columns::Form;

/// Only the list for its form is used.
pub(crate) struct ColumnBuffer {
    form: Form,
    /// Parquet's definition level of each row: 1 if it has a value.
    is_present: Vec<i16>,
    flags: Vec<bool>,
    integers: Vec<i64>,
    floats: Vec<f64>,
    /// All texts or byte strings, end to end.
    bytes: Vec<u8>,
    /// Where each of those ends.
    ends: Vec<usize>,
}

/// A cell that the column's form cannot hold.
pub(crate) struct Misfit;

impl ColumnBuffer {
    pub(crate) fn new(ty: ColumnType) -> Self {
        Self {
            form: Form::of(ty),
            is_present: Vec::new(),
            flags: Vec::new(),
            integers: Vec::new(),
            floats: Vec::new(),
            bytes: Vec::new(),
            ends: Vec::new(),
        }
    }

    pub(crate) fn push(&mut self, cell: &Cell) -> Result<(), Misfit> {
        match (self.form, cell) {
            (_, Cell::Null) => {}
            (Form::Bool, Cell::Integer(flag)) => self.flags.push(*flag != 0),
            (Form::Signed, Cell::Integer(number)) => self.integers.push(*number),
            (Form::Unsigned, _) => self.integers.push(cell.as_u64().ok_or(Misfit)?.cast_signed()),
            (Form::Float, Cell::Float(number)) => self.floats.push(*number),
            (Form::Text | Form::Bytes, Cell::Text(text) | Cell::Decimal(text)) => {
                self.push_bytes(text.as_bytes());
            }
            (Form::Text | Form::Bytes, Cell::Integer(number)) => {
                self.push_bytes(number.to_string().as_bytes());
            }
            (Form::Text | Form::Bytes, Cell::Bytes(bytes)) => self.push_bytes(bytes),
            _ => return Err(Misfit),
        }
        self.is_present.push(i16::from(!matches!(cell, Cell::Null)));
        Ok(())
    }

    pub(crate) fn write(self, out: &mut SerializedColumnWriter) -> Result<(), ParquetError> {
        let levels = Some(self.is_present.as_slice());
        let written = match self.form {
            Form::Bool => out.typed::<BoolType>().write_batch(&self.flags, levels, None),
            Form::Signed | Form::Unsigned => {
                out.typed::<Int64Type>().write_batch(&self.integers, levels, None)
            }
            Form::Float => out.typed::<DoubleType>().write_batch(&self.floats, levels, None),
            Form::Text | Form::Bytes => {
                let values = split(self.bytes.into(), &self.ends);
                out.typed::<ByteArrayType>().write_batch(&values, levels, None)
            }
        };
        written.map(drop)
    }

    fn push_bytes(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
        self.ends.push(self.bytes.len());
    }
}

/// The parts share one allocation.
fn split(bytes: Bytes, ends: &[usize]) -> Vec<ByteArray> {
    let starts = [0].iter().chain(ends);
    starts.zip(ends).map(|(&start, &end)| bytes.slice(start..end).into()).collect()
}
