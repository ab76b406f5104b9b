//! A GraphQL schema made from the tables.

mod across_tables;
mod allowance;
mod changes;
mod filters;
mod names;
mod pages;
mod rows;

use std::sync::Arc;

use async_graphql::dynamic::{Object, Scalar, Schema, SchemaError, Subscription};
use carbon_store::reader::TableInfo;

pub(crate) use self::allowance::Allowance;
use crate::{budget::ChargeFields, limits::Limits, values};

pub(crate) fn build(tables: &[Arc<TableInfo>], limits: &Limits) -> Result<Schema, SchemaError> {
    let has_a_feed = tables.iter().any(|table| table.is_by_slot());
    let mut schema = Schema::build("Query", None, has_a_feed.then_some("Subscription"))
        .limit_depth(limits.depth)
        .extension(ChargeFields);
    for (name, description) in values::OWN_SCALARS {
        schema = schema.register(Scalar::new(name).description(description));
    }
    for filter in filters::of_scalars() {
        schema = schema.register(filter);
    }

    let mut query = Object::new("Query");
    let mut subscription = Subscription::new("Subscription");
    for field in across_tables::fields(tables) {
        query = query.field(field);
    }
    for table in tables {
        query = query.field(pages::field(table));
        schema = schema.register(filters::of_table(table)).register(rows::row_type(table));
        for ty in pages::types(table) {
            schema = schema.register(ty);
        }
        if table.is_by_slot() {
            subscription = subscription.field(changes::field(table));
            schema = schema.register(changes::change_type(table));
        }
    }
    if has_a_feed {
        schema = schema.register(subscription).register(changes::kind_type());
    }
    if let Some(transaction) = across_tables::transaction_type(tables) {
        schema = schema.register(transaction);
    }
    schema.register(query).finish()
}
