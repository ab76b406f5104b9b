//! Cells on PostgreSQL's wire.

use std::{borrow::Cow, collections::HashSet, error::Error, ops::Range};

use bytes::BytesMut;
use carbon_table::{Cell, Column, ColumnType, TableSchema};
use tokio_postgres::types::{Format, FromSql, IsNull, ToSql, Type, to_sql_checked};

use crate::error::Cause;

/// PostgreSQL's text cannot hold a NUL, so it gets the symbol for one.
const NUL_STAND_IN: &str = "␀";
const COPY_HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
const NEGATIVE: u16 = 0x4000;

type Failure = Box<dyn Error + Send + Sync>;

/// A cell as a parameter: text, which the server reads as whatever type the statement needs.
#[derive(Debug)]
pub(super) struct Param<'a>(pub(super) &'a Cell);

/// A cell that a query selected.
pub(super) struct Selected(pub(super) Cell);

impl ToSql for Param<'_> {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, Failure> {
        let text = match self.0 {
            Cell::Null => return Ok(IsNull::Yes),
            Cell::Integer(number) => number.to_string().into(),
            Cell::Float(number) => number.to_string().into(),
            Cell::Text(text) | Cell::Decimal(text) => without_nul(text),
            Cell::Bytes(bytes) => format!("\\x{}", hex::encode(bytes)).into(),
        };
        out.extend_from_slice(text.as_bytes());
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    fn encode_format(&self, _: &Type) -> Format {
        Format::Text
    }

    to_sql_checked!();
}

impl FromSql<'_> for Selected {
    fn from_sql(ty: &Type, raw: &[u8]) -> Result<Self, Failure> {
        Ok(Self(match *ty {
            Type::BOOL => bool::from_sql(ty, raw)?.into(),
            Type::INT4 => i32::from_sql(ty, raw)?.into(),
            Type::INT8 => i64::from_sql(ty, raw)?.into(),
            Type::FLOAT8 => f64::from_sql(ty, raw)?.into(),
            Type::NUMERIC => read_numeric(raw).ok_or("a number is not finite")?,
            Type::BYTEA => raw.to_vec().into(),
            Type::JSONB => str::from_utf8(raw.get(1..).unwrap_or_default())?.into(),
            _ => str::from_utf8(raw)?.into(),
        }))
    }

    fn from_sql_null(_: &Type) -> Result<Self, Failure> {
        Ok(Self(Cell::Null))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

/// Rows in the binary format. Of those with one key only the last is kept, since one statement cannot
/// write a row twice.
pub(super) struct EncodedRows<'a> {
    table: &'a TableSchema,
    /// Each field is its length and then its value.
    fields: Vec<u8>,
    /// Where each row's fields are.
    rows: Vec<Range<usize>>,
}

/// One column of some rows, as a binary parameter.
#[derive(Debug)]
pub(super) struct Array {
    pub(super) element: Type,
    bytes: Vec<u8>,
}

impl<'a> EncodedRows<'a> {
    pub(super) fn new(table: &'a TableSchema, rows: &[&[Cell]]) -> Result<Self, Cause> {
        let mut encoded = Self { table, fields: Vec::new(), rows: Vec::new() };
        let mut keys = HashSet::new();
        for row in rows.iter().rev() {
            let start = encoded.fields.len();
            let mut key_end = start;
            for (at, (cell, column)) in row.iter().zip(&table.columns).enumerate() {
                write_field(&mut encoded.fields, cell, column.ty).ok_or_else(|| {
                    Cause::Refused(format!(
                        "a value does not fit the column {:?} of {:?}",
                        column.name, table.name
                    ))
                })?;
                if at < table.key_length {
                    key_end = encoded.fields.len();
                }
            }
            if keys.insert(encoded.fields[start..key_end].to_vec()) {
                encoded.rows.push(start..encoded.fields.len());
            }
        }
        encoded.rows.reverse();
        Ok(encoded)
    }

    pub(super) fn for_copy(&self) -> Vec<u8> {
        let mut data = COPY_HEADER.to_vec();
        for row in &self.rows {
            data.extend((self.table.columns.len() as u16).to_be_bytes());
            data.extend_from_slice(&self.fields[row.clone()]);
        }
        data.extend((-1_i16).to_be_bytes());
        data
    }

    pub(super) fn as_arrays(&self) -> Vec<Array> {
        let empty = |column: &Column| Array::with_header(column.ty, self.rows.len());
        let mut arrays: Vec<_> = self.table.columns.iter().map(empty).collect();
        for row in &self.rows {
            let mut rest = &self.fields[row.clone()];
            for array in &mut arrays {
                let Some(length) = rest.first_chunk() else { break };
                let value_bytes = usize::try_from(i32::from_be_bytes(*length)).unwrap_or(0);
                let (field, later) = rest.split_at(length.len() + value_bytes);
                array.bytes.extend_from_slice(field);
                rest = later;
            }
        }
        arrays
    }
}

impl Array {
    fn with_header(ty: ColumnType, length: usize) -> Self {
        const DIMENSIONS: u32 = 1;
        const MAY_HAVE_NULLS: u32 = 1;
        const FIRST_INDEX: u32 = 1;
        let element = match ty {
            ColumnType::Bool => Type::BOOL,
            ColumnType::Integer => Type::INT8,
            ColumnType::Decimal(_) => Type::NUMERIC,
            ColumnType::Float => Type::FLOAT8,
            ColumnType::Text => Type::TEXT,
            ColumnType::Json => Type::JSONB,
            ColumnType::Bytes => Type::BYTEA,
        };
        let header = [DIMENSIONS, MAY_HAVE_NULLS, element.oid(), length as u32, FIRST_INDEX];
        Self { element, bytes: header.into_iter().flat_map(u32::to_be_bytes).collect() }
    }
}

impl ToSql for Array {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, Failure> {
        out.extend_from_slice(&self.bytes);
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

fn write_field(out: &mut Vec<u8>, cell: &Cell, ty: ColumnType) -> Option<()> {
    let mut field = |parts: &[&[u8]]| {
        out.extend(
            i32::try_from(parts.iter().map(|part| part.len()).sum::<usize>()).ok()?.to_be_bytes(),
        );
        parts.iter().for_each(|part| out.extend_from_slice(part));
        Some(())
    };
    match (cell, ty) {
        (Cell::Null, _) => {
            out.extend((-1_i32).to_be_bytes());
            Some(())
        }
        (Cell::Integer(flag), ColumnType::Bool) => field(&[&[(*flag != 0).into()]]),
        (Cell::Integer(number), ColumnType::Integer) => field(&[&number.to_be_bytes()]),
        (Cell::Integer(number), ColumnType::Decimal(_)) => field(&[&numeric(&number.to_string())?]),
        (Cell::Decimal(number), ColumnType::Decimal(_)) => field(&[&numeric(number)?]),
        (Cell::Float(number), ColumnType::Float) => field(&[&number.to_be_bytes()]),
        (Cell::Text(text), ColumnType::Text) => field(&[without_nul(text).as_bytes()]),
        (Cell::Text(json), ColumnType::Json) => field(&[&[1], json_without_nul(json).as_bytes()]),
        (Cell::Bytes(bytes), ColumnType::Bytes) => field(&[bytes]),
        _ => None,
    }
}

fn without_nul(text: &str) -> Cow<'_, str> {
    if text.contains('\0') { text.replace('\0', NUL_STAND_IN).into() } else { text.into() }
}

fn json_without_nul(json: &str) -> Cow<'_, str> {
    if !json.contains(r"\u0000") {
        return json.into();
    }
    // After an escaped backslash, `u0000` is plain text.
    json.split(r"\\")
        .map(|part| part.replace(r"\u0000", NUL_STAND_IN))
        .collect::<Vec<_>>()
        .join(r"\\")
        .into()
}

/// The count of base-10,000 digits, the weight of the first, the sign, the scale, and the digits.
fn numeric(text: &str) -> Option<Vec<u8>> {
    let (sign, digits) = text.strip_prefix('-').map_or((0, text), |digits| (NEGATIVE, digits));
    let groups =
        digits.as_bytes().rchunks(4).rev().map(|group| str::from_utf8(group).ok()?.parse().ok());
    let groups: Vec<u16> = groups.collect::<Option<_>>()?;
    let count = u16::try_from(groups.len()).ok()?;
    Some(
        [count, count.checked_sub(1)?, sign, 0]
            .into_iter()
            .chain(groups)
            .flat_map(u16::to_be_bytes)
            .collect(),
    )
}

/// A number with a fraction, which only a user's view has, is given as text.
fn read_numeric(raw: &[u8]) -> Option<Cell> {
    let words: Vec<_> = raw.as_chunks().0.iter().map(|&word| u16::from_be_bytes(word)).collect();
    let [count, weight, sign @ (0 | NEGATIVE), _, ref groups @ ..] = words[..] else {
        return None;
    };
    let digits_of = |places: Range<i32>| {
        let group = |at| usize::try_from(at).ok().and_then(|at| groups.get(at)).unwrap_or(&0);
        String::from_iter(places.map(|at| format!("{:04}", group(at))))
    };
    let point = i32::from(weight.cast_signed()) + 1;
    let sign = if sign == NEGATIVE { "-" } else { "" };
    let whole = digits_of(0..point);
    let fraction = digits_of(point..count.into());
    match fraction.trim_end_matches('0') {
        "" => Cell::parse_integer(&format!("{sign}0{whole}")),
        fraction => Some(format!("{sign}{:0>1}.{fraction}", whole.trim_start_matches('0')).into()),
    }
}
