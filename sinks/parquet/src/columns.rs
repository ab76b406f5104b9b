//! Columns and cells in Parquet's types.

use std::sync::Arc;

use carbon_bulk::{Failure, StoredTable};
use carbon_table::{Cell, ColumnType};
use parquet::{
    basic::{LogicalType, Repetition, Type as Physical},
    record::Field,
    schema::types::{Type, TypePtr},
};

/// The form in which a column is stored.
#[derive(Clone, Copy)]
pub(crate) enum Form {
    Bool,
    Signed,
    Unsigned,
    Float,
    Text,
    Bytes,
}

impl Form {
    /// Parquet's decimals end at 38 digits in most engines, so wider integers are text.
    pub(crate) fn of(ty: ColumnType) -> Self {
        match ty {
            ColumnType::Bool => Self::Bool,
            ColumnType::Integer | ColumnType::Decimal(..=18) => Self::Signed,
            ColumnType::Decimal(20) => Self::Unsigned,
            ColumnType::Float => Self::Float,
            ColumnType::Decimal(_) | ColumnType::Text | ColumnType::Json => Self::Text,
            ColumnType::Bytes => Self::Bytes,
        }
    }
}

pub(crate) fn schema(table: &StoredTable) -> Result<TypePtr, Failure> {
    let mut fields = Vec::new();
    for column in &table.columns {
        let of = |physical| Type::primitive_type_builder(&column.name, physical);
        let field = match Form::of(column.ty) {
            Form::Bool => of(Physical::BOOLEAN),
            Form::Signed => of(Physical::INT64),
            Form::Unsigned => {
                of(Physical::INT64).with_logical_type(Some(LogicalType::integer(64, false)))
            }
            Form::Float => of(Physical::DOUBLE),
            Form::Text => of(Physical::BYTE_ARRAY).with_logical_type(Some(LogicalType::String)),
            Form::Bytes => of(Physical::BYTE_ARRAY),
        };
        let field = field.with_repetition(Repetition::OPTIONAL).build();
        fields.push(Arc::new(field.map_err(Failure::lasting)?));
    }
    let schema = Type::group_type_builder(&table.name).with_fields(fields).build();
    schema.map(Arc::new).map_err(Failure::lasting)
}

/// The cell that was written as `field`, in a column of type `ty`.
pub(crate) fn read(field: Field, ty: ColumnType) -> Option<Cell> {
    Some(match (field, ty) {
        (Field::Null, _) => Cell::Null,
        (Field::Bool(flag), _) => flag.into(),
        (Field::Long(number), _) => number.into(),
        (Field::ULong(number), _) => number.into(),
        (Field::Double(number), _) => number.into(),
        (Field::Str(digits), ColumnType::Decimal(_)) => Cell::parse_integer(&digits)?,
        (Field::Str(text), _) => Cell::Text(text),
        (Field::Bytes(bytes), _) => bytes.data().to_vec().into(),
        _ => return None,
    })
}
