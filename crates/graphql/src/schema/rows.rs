//! The type of a table's rows.

use std::collections::HashSet;

use async_graphql::{
    Value,
    dynamic::{Field, FieldFuture, FieldValue, Object, ResolverContext, TypeRef},
};
use carbon_store::{
    Cell,
    reader::{ColumnInfo, Page, TableInfo},
};

use crate::{budget::Budget, schema::names, values};

pub(super) fn row_type(table: &TableInfo) -> Object {
    let fields = table.columns.iter().enumerate().map(|(at, column)| cell_field(at, column));
    fields.fold(Object::new(names::type_of("Row", table)), Object::field)
}

/// The field that gives the cell at `position` of its parent, a `Vec<Cell>`.
pub(super) fn cell_field(position: usize, column: &ColumnInfo) -> Field {
    let ty = column.ty;
    Field::new(names::field(&column.name), TypeRef::named(values::scalar(column)), move |context| {
        FieldFuture::new(async move {
            let cell = &context.parent_value.try_downcast_ref::<Vec<Cell>>()?[position];
            context.ctx.data::<Budget>()?.charge(values::output_bytes(cell, ty))?;
            Ok(Some(values::output(cell.clone(), ty)).filter(|it| *it != Value::Null))
        })
    })
}

pub(super) fn list_type(table: &TableInfo) -> TypeRef {
    TypeRef::named_nn_list_nn(names::type_of("Row", table))
}

/// The rows of `page`, or no rows.
pub(super) fn list(page: Option<&Page>) -> FieldValue<'_> {
    let rows = page.iter().flat_map(|page| &page.rows);
    FieldValue::list(Vec::from_iter(rows.map(|row| FieldValue::borrowed_any(row))))
}

/// The columns that are named within those of the current field's own fields that are among `parents`.
pub(super) fn asked_columns(
    table: &TableInfo,
    context: &ResolverContext,
    parents: &[&str],
) -> Vec<String> {
    let mut asked = HashSet::new();
    for parent in context.ctx.field().selection_set().filter(|it| parents.contains(&it.name())) {
        asked.extend(parent.selection_set().map(|field| field.name()));
    }
    let columns = table.columns.iter().map(|column| column.name.clone());
    columns.filter(|column| asked.contains(names::field(column).as_str())).collect()
}
