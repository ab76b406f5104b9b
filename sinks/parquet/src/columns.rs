//! Columns and cells in Parquet's types.

use std::sync::Arc;

use carbon_bulk::{Failure, StoredTable};
use carbon_table::{Cell, ColumnType};
use parquet::{
    basic::{LogicalType, Repetition, Type as Physical},
    data_type::{BoolType, ByteArray, ByteArrayType, DataType, DoubleType, Int64Type},
    file::writer::SerializedColumnWriter,
    record::Field,
    schema::types::{Type, TypePtr},
};

/// The form in which a column is stored.
#[derive(Clone, Copy)]
enum Form {
    Bool,
    Signed,
    Unsigned,
    Float,
    Text,
    Bytes,
}

impl Form {
    /// Parquet's decimals end at 38 digits in most engines, so wider integers are text.
    fn of(ty: ColumnType) -> Self {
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

/// Writes `cells` as the column of `table` at this position.
pub(crate) fn write<'a>(
    out: &mut SerializedColumnWriter,
    table: &StoredTable,
    column: usize,
    cells: impl Iterator<Item = &'a Cell>,
) -> Result<(), Failure> {
    let signed = |cell: &Cell| if let Cell::Integer(number) = cell { Some(*number) } else { None };
    let outcome = match Form::of(table.columns[column].ty) {
        Form::Bool => write_as::<BoolType>(out, cells, |cell| signed(cell).map(|flag| flag != 0)),
        Form::Signed => write_as::<Int64Type>(out, cells, signed),
        Form::Unsigned => {
            write_as::<Int64Type>(out, cells, |cell| cell.as_u64().map(u64::cast_signed))
        }
        Form::Float => write_as::<DoubleType>(out, cells, |cell| match cell {
            Cell::Float(number) => Some(*number),
            _ => None,
        }),
        Form::Text | Form::Bytes => write_as::<ByteArrayType>(out, cells, |cell| match cell {
            Cell::Text(text) | Cell::Decimal(text) => Some(text.as_str().into()),
            Cell::Integer(number) => Some(number.to_string().into_bytes().into()),
            Cell::Bytes(bytes) => Some(ByteArray::from(bytes.clone())),
            _ => None,
        }),
    };
    outcome.map_err(|fault| match fault {
        Fault::Misfit(cell) => table.misfit(column, cell),
        Fault::Writing(error) => Failure::lasting(error),
    })
}

enum Fault<'a> {
    Misfit(&'a Cell),
    Writing(parquet::errors::ParquetError),
}

fn write_as<'a, T: DataType>(
    out: &mut SerializedColumnWriter,
    cells: impl Iterator<Item = &'a Cell>,
    convert: impl Fn(&Cell) -> Option<T::T>,
) -> Result<(), Fault<'a>> {
    let mut values = Vec::new();
    let mut is_present = Vec::new();
    for cell in cells {
        is_present.push(i16::from(*cell != Cell::Null));
        if *cell != Cell::Null {
            values.push(convert(cell).ok_or(Fault::Misfit(cell))?);
        }
    }
    out.typed::<T>().write_batch(&values, Some(&is_present), None).map(drop).map_err(Fault::Writing)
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
