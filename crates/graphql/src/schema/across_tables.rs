//! The fields of `Query` that are no one table's.

use std::sync::Arc;

use async_graphql::{
    Value,
    dynamic::{Field, FieldFuture, FieldValue, InputValue, Object, ResolverContext, TypeRef},
};
use carbon_store::reader::{Reader, TableInfo};
use serde_json::json;

use crate::{
    schema::{allowance::Allowance, names, rows},
    search::{Found, Row, Search},
    values,
};

const TRANSACTION: &str = "CarbonTransaction";

type Tables = Arc<[Arc<TableInfo>]>;

pub(super) fn fields(tables: &[Arc<TableInfo>]) -> Vec<Field> {
    let mut fields = vec![status(), position(), account(tables.into())];
    if tables.iter().any(|table| table.is_by_transaction()) {
        fields.push(transaction(tables.into()));
    }
    fields
}

/// It has a field for each table of transactions' rows, if there are any.
pub(super) fn transaction_type(tables: &[Arc<TableInfo>]) -> Option<Object> {
    let mut tables = tables.iter().filter(|table| table.is_by_transaction()).peekable();
    tables.peek()?;
    let fields = tables.map(|table| {
        let name = table.name.clone();
        Field::new(names::field(&name), rows::list_type(table), move |context| {
            let all = context.parent_value.downcast_ref::<Vec<Found>>();
            let found = all.and_then(|all| all.iter().find(|found| found.table.name == name));
            FieldFuture::Value(Some(rows::list(found.map(|found| &found.page))))
        })
    });
    Some(fields.fold(Object::new(TRANSACTION), Object::field))
}

fn status() -> Field {
    let field = Field::new("carbonStatus", TypeRef::named_nn("Json"), |context| {
        FieldFuture::new(async move {
            let status = Allowance::take(&context).await?.database.read(Reader::status).await?;
            Ok(Some(async_graphql::to_value(status)?))
        })
    });
    field.description("What `carbon status --json` prints.")
}

fn position() -> Field {
    let field = Field::new("carbonPosition", TypeRef::named_nn("BigInt"), |context| {
        FieldFuture::new(async move {
            let end = Allowance::take(&context).await?.database.read(Reader::feed_end).await?;
            Ok(Some(Value::from(end.to_string())))
        })
    });
    field.description(
        "The end of the change feed. Ask for it before a query, to subscribe after it.",
    )
}

fn transaction(tables: Tables) -> Field {
    let field = Field::new("carbonTransaction", TypeRef::named(TRANSACTION), move |context| {
        let tables = Arc::clone(&tables);
        FieldFuture::new(async move {
            let signature = context.args.try_get("signature")?;
            let slot = values::whole_number(&context, "slot")?;
            let turn = Allowance::take(&context).await?;
            let search =
                Search { database: turn.database, tables: &tables, max_bytes: turn.budget.left() };
            let found = search.transaction(signature.string()?, slot).await?;
            turn.budget.charge(found.iter().map(|found| found.page.bytes()).sum())?;
            Ok((!found.is_empty()).then(|| FieldValue::owned_any(found)))
        })
    });
    field
        .argument(InputValue::new("signature", TypeRef::named_nn("String")))
        .argument(InputValue::new("slot", TypeRef::named("BigInt")))
        .description("A transaction's rows, by table. Its slot, if given, spares a search.")
}

fn account(tables: Tables) -> Field {
    let field = Field::new("carbonAccount", TypeRef::named("Json"), move |context| {
        let tables = Arc::clone(&tables);
        FieldFuture::new(async move { state_of_an_account(&tables, &context).await })
    });
    field
        .argument(InputValue::new("address", TypeRef::named_nn("String")))
        .argument(InputValue::new("slot", TypeRef::named("BigInt")))
        .description(
            "An account's `table` and `row`, now or at the end of a slot. Null if it has none.",
        )
}

async fn state_of_an_account(
    tables: &[Arc<TableInfo>],
    context: &ResolverContext<'_>,
) -> async_graphql::Result<Option<Value>> {
    let address = context.args.try_get("address")?;
    let turn = Allowance::take(context).await?;
    let search = Search { database: turn.database, tables, max_bytes: turn.budget.left() };
    let found = match values::whole_number(context, "slot")? {
        None => Vec::from_iter(search.account(address.string()?).await?),
        Some(slot) if tables.iter().any(|table| table.is_account_history()) => {
            search.versions(address.string()?, slot, 1).await?
        }
        Some(_) => {
            return Err("no history of accounts is kept; index with --account-history".into());
        }
    };
    let newest =
        found.iter().flat_map(Found::rows).max_by_key(|row| (row.slot(), !row.is_a_close()));
    let Some(Row { table, cells }) = newest.filter(|row| !row.is_a_close()) else {
        return Ok(None);
    };
    let mut row = serde_json::Map::new();
    for (column, cell) in table.columns.iter().zip(cells) {
        turn.budget.charge(values::output_bytes(cell, column.ty))?;
        row.insert(column.name.clone(), cell.to_json(column.ty));
    }
    Ok(Some(Value::from_json(json!({ "table": table.name, "row": row }))?))
}
