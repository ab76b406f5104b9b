//! Cells as GraphQL values, and back.

use async_graphql::Value;
use base64_simd::STANDARD as BASE64;
use carbon_store::{Cell, ColumnType};

use crate::budget::VALUE_BYTES;

pub(crate) const OWN_SCALARS: [(&str, &str); 3] = [
    ("BigInt", "An integer of any size, as a decimal string. Input may also be a number."),
    ("Bytes", "Bytes, in base64."),
    ("Json", "Any JSON value."),
];

pub(crate) fn scalar(ty: ColumnType) -> &'static str {
    match ty {
        ColumnType::Bool => "Boolean",
        ColumnType::Integer | ColumnType::Decimal(_) => "BigInt",
        ColumnType::Float => "Float",
        ColumnType::Bytes => "Bytes",
        ColumnType::Json => "Json",
        _ => "String",
    }
}

pub(crate) fn output(cell: Cell, ty: ColumnType) -> Value {
    match (cell, ty) {
        // Read directly, which keeps the order of its keys.
        (Cell::Text(json), ColumnType::Json) => {
            serde_json::from_str(&json).unwrap_or(Value::String(json))
        }
        (cell, _) => Value::from_json(cell.to_json(ty)).unwrap_or_default(),
    }
}

/// About how much memory [`output`] takes.
pub(crate) fn output_bytes(cell: &Cell, ty: ColumnType) -> usize {
    match (cell, ty) {
        (Cell::Text(json), ColumnType::Json) => {
            json.len() + VALUE_BYTES * json.matches([',', '[', '{']).count()
        }
        _ => cell.bytes(),
    }
}

pub(crate) fn input(value: &Value, ty: ColumnType) -> Result<Cell, String> {
    let cell = match (value, scalar(ty)) {
        (Value::Null, _) => return Err("a filter cannot be null; use `isNull`".into()),
        (_, "Json") => serde_json::to_string(value).ok().map(Cell::Text),
        (Value::Boolean(flag), "Boolean") => Some((*flag).into()),
        (Value::Number(number), "BigInt") => Cell::parse_integer(&number.to_string()),
        (Value::String(digits), "BigInt") => Cell::parse_integer(digits),
        (Value::Number(number), "Float") => number.as_f64().map(Cell::Float),
        (Value::String(text), "Bytes") => BASE64.decode_to_vec(text).ok().map(Cell::Bytes),
        (Value::String(text), "String") => Some(text.into()),
        _ => None,
    };
    let cell = cell.ok_or_else(|| format!("{value} is not a {}", scalar(ty)))?;
    match (&cell, ty) {
        (Cell::Decimal(digits), ColumnType::Decimal(width))
            if digits.trim_start_matches('-').len() <= width =>
        {
            Ok(cell)
        }
        (Cell::Decimal(_), _) => Err(format!("{value} is too wide for its column")),
        _ => Ok(cell),
    }
}
