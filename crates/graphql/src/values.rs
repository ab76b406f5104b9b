//! Cells as GraphQL values, and back.

use async_graphql::{Value, dynamic::ResolverContext};
use base64_simd::STANDARD as BASE64;
use carbon_store::{Cell, ColumnType, reader::ColumnInfo};

use crate::budget::VALUE_BYTES;

pub(crate) const OWN_SCALARS: [(&str, &str); 4] = [
    (
        "Any",
        "A value of a view's column that has no declared type: a string, or a number for a float.",
    ),
    ("BigInt", "An integer of any size, as a decimal string. Input may also be a number."),
    ("Bytes", "Bytes, in base64."),
    ("Json", "Any JSON value."),
];

pub(crate) fn scalar(column: &ColumnInfo) -> &'static str {
    match column.ty {
        _ if !column.is_typed => "Any",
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

pub(crate) fn input(value: &Value, column: &ColumnInfo) -> Result<Cell, String> {
    let cell = match (value, scalar(column)) {
        (Value::Null, _) => return Err("a filter cannot be null; use `isNull`".into()),
        (_, "Json") => serde_json::to_string(value).ok().map(Cell::Text),
        (Value::Boolean(flag), "Boolean") => Some((*flag).into()),
        (Value::Number(number), "BigInt") => Cell::parse_integer(&number.to_string()),
        (Value::String(digits), "BigInt") => Cell::parse_integer(digits),
        (Value::Number(number), "Float") => number.as_f64().map(Cell::Float),
        (Value::String(text), "Bytes") => BASE64.decode_to_vec(text).ok().map(Cell::Bytes),
        (Value::String(text), "String") => Some(text.into()),
        (Value::Number(number), "Any") => Some(untyped(&number.to_string())),
        (Value::String(text), "Any") => Some(untyped(text)),
        _ => None,
    };
    let cell = cell.ok_or_else(|| format!("{value} is not a {}", scalar(column)))?;
    match (&cell, column.ty) {
        _ if !column.is_typed => Ok(cell),
        (Cell::Decimal(digits), ColumnType::Decimal(width))
            if digits.trim_start_matches('-').len() <= width =>
        {
            Ok(cell)
        }
        (Cell::Decimal(_), _) => Err(format!("{value} is too wide for its column")),
        _ => Ok(cell),
    }
}

/// A number, if `text` spells one.
fn untyped(text: &str) -> Cell {
    let float = || text.parse().ok().filter(|it: &f64| it.is_finite()).map(Cell::Float);
    Cell::parse_integer(text).or_else(float).unwrap_or_else(|| text.into())
}

/// The current field's argument `name`, which is a `BigInt`, as a slot or a position.
pub(crate) fn whole_number(context: &ResolverContext, name: &str) -> Result<Option<u64>, String> {
    let digits = match context.args.as_index_map().get(name) {
        None | Some(Value::Null) => return Ok(None),
        Some(Value::String(digits)) => digits.clone(),
        Some(other) => other.to_string(),
    };
    let number = Cell::parse_integer(&digits).as_ref().and_then(Cell::number);
    number.map(Some).ok_or_else(|| format!("`{name}` must be a whole number"))
}
