//! An IDL's types and values as columns and cells.

use carbon_idl::{Value, model::Type};
use carbon_table::{
    Cell,
    ColumnType::{self, Bool, Bytes, Decimal, Float, Integer, Json, Text},
};

pub(super) fn column_type(ty: &Type) -> ColumnType {
    match ty {
        Type::Bool(_) => Bool,
        Type::Int(int) => match (int.bytes, int.signed) {
            (..8, _) | (8, true) => Integer,
            (8, false) => Decimal(20),
            (..=16, _) => Decimal(39),
            _ => Decimal(78),
        },
        Type::F32 | Type::F64 => Float,
        Type::Pubkey | Type::Text(_) => Text,
        Type::Bytes(_) => Bytes,
        Type::Option(inner, _) | Type::Window(inner, _) | Type::Framed(_, inner, _) => {
            column_type(inner)
        }
        _ => Json,
    }
}

pub(super) fn cell(value: &Value) -> Cell {
    match value {
        Value::Null => Cell::Null,
        Value::Bool(flag) => Cell::Integer((*flag).into()),
        Value::Int(number) => Cell::Integer(*number),
        Value::Unsigned(number) => Cell::integer(*number),
        Value::Signed(number) => Cell::integer(*number),
        Value::U256(number) => Cell::integer(**number),
        Value::I256(number) => Cell::integer(**number),
        Value::Float(number) => Cell::Float(*number),
        Value::Pubkey(key) => Cell::text(key),
        Value::Text(text) => Cell::text(text),
        Value::Bytes(bytes) => Cell::Bytes(bytes.clone()),
        nested => Cell::Text(serde_json::to_string(nested).expect("a value's keys are strings")),
    }
}
