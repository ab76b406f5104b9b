//! Columns in ClickHouse's types, and rows in its `RowBinary`.

use carbon_bulk::{Failure, NewRows, StoredTable};
use carbon_table::{Cell, ColumnType};
use ethnum::I256;

use crate::server::quoted;

/// The form in which a column is stored.
#[derive(Debug, Clone, Copy)]
enum Form {
    Bool,
    Int64,
    UInt64,
    Int256,
    Float64,
    String,
}

impl Form {
    /// No one type has every 256-bit integer of either sign, so those are text.
    fn of(ty: ColumnType) -> Self {
        match ty {
            ColumnType::Bool => Self::Bool,
            ColumnType::Integer | ColumnType::Decimal(..=18) => Self::Int64,
            ColumnType::Decimal(20) => Self::UInt64,
            ColumnType::Decimal(..=76) => Self::Int256,
            ColumnType::Float => Self::Float64,
            ColumnType::Decimal(_) | ColumnType::Text | ColumnType::Json | ColumnType::Bytes => {
                Self::String
            }
        }
    }

    /// `None` if `cell` has no such form.
    fn write(self, cell: &Cell, out: &mut Vec<u8>) -> Option<()> {
        match (self, cell) {
            (Self::Bool, Cell::Integer(flag)) => out.push((*flag != 0).into()),
            (Self::Int64, Cell::Integer(number)) => out.extend(number.to_le_bytes()),
            (Self::UInt64, _) => out.extend(cell.as_u64()?.to_le_bytes()),
            (Self::Int256, Cell::Integer(number)) => out.extend(I256::from(*number).to_le_bytes()),
            (Self::Int256, Cell::Decimal(digits)) => {
                out.extend(digits.parse::<I256>().ok()?.to_le_bytes())
            }
            (Self::Float64, Cell::Float(number)) => out.extend(number.to_le_bytes()),
            (Self::String, Cell::Text(text) | Cell::Decimal(text)) => {
                write_string(text.as_bytes(), out)
            }
            (Self::String, Cell::Integer(number)) => {
                write_string(number.to_string().as_bytes(), out)
            }
            (Self::String, Cell::Bytes(bytes)) => write_string(bytes, out),
            _ => return None,
        }
        Some(())
    }
}

/// What follows `ADD COLUMN` for the column of `table` at this position.
pub(crate) fn definition(table: &StoredTable, position: usize) -> String {
    let column = &table.columns[position];
    let form = Form::of(column.ty);
    let ty = if position < table.key_length {
        format!("{form:?}")
    } else {
        format!("Nullable({form:?})")
    };
    format!("{} {ty} CODEC(ZSTD(3))", quoted(&column.name))
}

/// Each row's cells, and then `last`, which is no column of the catalog's.
pub(crate) fn row_binary(rows: &NewRows, last: u64) -> Result<Vec<u8>, Failure> {
    let table = &rows.table;
    let forms = Vec::from_iter(table.columns.iter().map(|column| Form::of(column.ty)));
    let mut out = Vec::new();
    for row in 0..rows.count() {
        for (position, form) in forms.iter().enumerate() {
            let cell = rows.cell(row, position);
            if position >= table.key_length {
                out.push((*cell == Cell::Null).into());
                if *cell == Cell::Null {
                    continue;
                }
            }
            form.write(cell, &mut out).ok_or_else(|| table.misfit(position, cell))?;
        }
        out.extend(last.to_le_bytes());
    }
    Ok(out)
}

/// Its length in groups of seven bits, and then its bytes.
pub(crate) fn write_string(bytes: &[u8], out: &mut Vec<u8>) {
    let mut length = bytes.len();
    while length >= 0x80 {
        out.push(length as u8 | 0x80);
        length >>= 7;
    }
    out.push(length as u8);
    out.extend_from_slice(bytes);
}
