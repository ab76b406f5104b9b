//! Cells on PostgreSQL's wire.

use std::{borrow::Cow, collections::HashSet, error::Error};

use bytes::BytesMut;
use tokio_postgres::types::{Format, FromSql, IsNull, ToSql, Type, to_sql_checked};

use crate::{Cell, ColumnType, error::Cause, table::Table};

/// PostgreSQL's text cannot hold a NUL, so it gets the symbol for one.
const NUL_STAND_IN: &str = "␀";
const COPY_HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
const NEGATIVE: u16 = 0x4000;

type Failure = Box<dyn Error + Send + Sync>;

/// As text, which the server reads as whatever type the statement needs.
impl ToSql for Cell {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, Failure> {
        let text = match self {
            Self::Null => return Ok(IsNull::Yes),
            Self::Integer(number) => number.to_string().into(),
            Self::Float(number) => number.to_string().into(),
            Self::Text(text) | Self::Decimal(text) => without_nul(text),
            Self::Bytes(bytes) => format!("\\x{}", hex::encode(bytes)).into(),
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

impl FromSql<'_> for Cell {
    fn from_sql(ty: &Type, raw: &[u8]) -> Result<Self, Failure> {
        Ok(match *ty {
            Type::BOOL => bool::from_sql(ty, raw)?.into(),
            Type::INT4 => i32::from_sql(ty, raw)?.into(),
            Type::INT8 => i64::from_sql(ty, raw)?.into(),
            Type::FLOAT8 => f64::from_sql(ty, raw)?.into(),
            Type::NUMERIC => read_numeric(raw).ok_or("a number is not an integer")?,
            Type::BYTEA => raw.to_vec().into(),
            Type::JSONB => str::from_utf8(raw.get(1..).unwrap_or_default())?.into(),
            _ => str::from_utf8(raw)?.into(),
        })
    }

    fn from_sql_null(_: &Type) -> Result<Self, Failure> {
        Ok(Self::Null)
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

/// `rows` in `COPY`'s binary format. Of those with one key only the last is kept, since one statement
/// cannot write a row twice.
pub(super) fn copy_data(table: &Table, rows: &[&[Cell]]) -> Result<Vec<u8>, Cause> {
    let (mut data, mut keys) = (COPY_HEADER.to_vec(), HashSet::new());
    let (mut encoded, mut kept) = (Vec::new(), Vec::new());
    for row in rows.iter().rev() {
        let start = encoded.len();
        encoded.extend((row.len() as u16).to_be_bytes());
        let mut key_end = start;
        for (at, (cell, column)) in row.iter().zip(&table.columns).enumerate() {
            write_field(&mut encoded, cell, column.ty).ok_or_else(|| {
                Cause::Refused(format!(
                    "a value does not fit the column {:?} of {:?}",
                    column.name, table.name
                ))
            })?;
            if at < table.key_length {
                key_end = encoded.len();
            }
        }
        if keys.insert(encoded[start..key_end].to_vec()) {
            kept.push(start..encoded.len());
        }
    }
    for row in kept.into_iter().rev() {
        data.extend_from_slice(&encoded[row]);
    }
    data.extend((-1_i16).to_be_bytes());
    Ok(data)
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

fn read_numeric(raw: &[u8]) -> Option<Cell> {
    let words: Vec<_> = raw.as_chunks().0.iter().map(|&word| u16::from_be_bytes(word)).collect();
    let [_, weight @ ..0x8000, sign @ (0 | NEGATIVE), _, ref groups @ ..] = words[..] else {
        return None;
    };
    let digits: String = (0..=usize::from(weight))
        .map(|at| format!("{:04}", groups.get(at).unwrap_or(&0)))
        .collect();
    Cell::parse_integer(&format!("{}{digits}", if sign == NEGATIVE { "-" } else { "" }))
}
