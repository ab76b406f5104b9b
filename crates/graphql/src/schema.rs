//! A GraphQL schema made from the tables.

use std::{
    collections::HashSet,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use async_graphql::{
    Value,
    dynamic::{
        Field, FieldFuture, FieldValue, InputObject, InputValue, Object, ResolverContext, Scalar,
        Schema, SchemaError, TypeRef,
    },
};
use carbon_store::{
    Cell, ColumnType,
    reader::{Comparison, Page, Reader, Select, TableInfo},
};
use tokio::sync::Mutex;

use crate::{
    Limits,
    budget::{Budget, ChargeFields},
    database::Database,
    values,
};

const DEFAULT_PAGE_SIZE: usize = 100;

/// One request's way to the database.
pub(crate) struct Allowance {
    database: Arc<Database>,
    pages_read: AtomicUsize,
    /// Pages are read in turn, so that each knows how much memory is left.
    reading: Mutex<()>,
}

impl Allowance {
    pub(crate) fn new(database: Arc<Database>) -> Self {
        Self { database, pages_read: 0.into(), reading: Mutex::default() }
    }

    fn take<'a>(context: &ResolverContext<'a>) -> async_graphql::Result<&'a Database> {
        let Self { database, pages_read, .. } = context.ctx.data()?;
        if pages_read.fetch_add(1, Relaxed) >= database.limits.pages {
            return Err(format!(
                "the request is over the limit of {} pages",
                database.limits.pages
            )
            .into());
        }
        Ok(database)
    }
}

pub(crate) fn build(tables: &[Arc<TableInfo>], limits: &Limits) -> Result<Schema, SchemaError> {
    let mut schema =
        Schema::build("Query", None, None).limit_depth(limits.depth).extension(ChargeFields);
    for (name, description) in values::OWN_SCALARS {
        schema = schema.register(Scalar::new(name).description(description));
    }
    for scalar in
        ["Boolean", "Float", "String"].into_iter().chain(values::OWN_SCALARS.map(|it| it.0))
    {
        let comparisons = ["eq", "ne", "gt", "gte", "lt", "lte"]
            .map(|name| InputValue::new(name, TypeRef::named(scalar)));
        let others = [
            InputValue::new("in", TypeRef::named_nn_list(scalar)),
            InputValue::new("isNull", TypeRef::named("Boolean")),
        ];
        schema = schema.register(
            comparisons
                .into_iter()
                .chain(others)
                .fold(InputObject::new(format!("{scalar}Filter")), InputObject::field),
        );
    }
    let status = Field::new("carbonStatus", TypeRef::named_nn("Json"), |context| {
        FieldFuture::new(async move {
            Ok(Some(async_graphql::to_value(
                Allowance::take(&context)?.read(Reader::status).await?,
            )?))
        })
    });
    let mut query =
        Object::new("Query").field(status.description("What `carbon status --json` prints."));
    for table in tables {
        let [row, page, filter] =
            ["Row", "Page", "Where"].map(|kind| format!("{kind}_{}", table.name));
        query = query.field(table_field(table, &page, &filter));
        let conditions = table.columns.iter().map(|it| {
            InputValue::new(
                name(&it.name),
                TypeRef::named(format!("{}Filter", values::scalar(it.ty))),
            )
        });
        schema = schema
            .register(conditions.fold(InputObject::new(filter), InputObject::field))
            .register(page_type(page, &row))
            .register(row_type(row, table));
    }
    schema.register(query).finish()
}

/// A GraphQL name cannot start with a digit.
fn name(stored: &str) -> String {
    format!("{}{stored}", if stored.starts_with(|c: char| c.is_ascii_digit()) { "_" } else { "" })
}

fn row_type(type_name: String, table: &TableInfo) -> Object {
    let fields = table.columns.iter().enumerate().map(|(at, column)| {
        let ty = column.ty;
        Field::new(name(&column.name), TypeRef::named(values::scalar(ty)), move |context| {
            FieldFuture::new(async move {
                let cell = &context.parent_value.try_downcast_ref::<Vec<Cell>>()?[at];
                context.ctx.data::<Budget>()?.charge(values::output_bytes(cell, ty))?;
                Ok(Some(values::output(cell.clone(), ty)).filter(|it| *it != Value::Null))
            })
        })
    });
    fields.fold(Object::new(type_name), Object::field)
}

fn page_type(type_name: String, row: &str) -> Object {
    let rows = Field::new("rows", TypeRef::named_nn_list_nn(row), |context| {
        let page = context.parent_value.downcast_ref::<Page>();
        FieldFuture::Value(page.map(|page| {
            FieldValue::list(page.rows.iter().map(|row| FieldValue::borrowed_any(row)))
        }))
    });
    let next = Field::new("next", TypeRef::named("String"), |context| {
        FieldFuture::new(async move {
            let next = &context.parent_value.try_downcast_ref::<Page>()?.next;
            context.ctx.data::<Budget>()?.charge(next.as_ref().map_or(0, String::len))?;
            Ok(next.as_deref().map(Value::from))
        })
    });
    Object::new(type_name)
        .field(rows)
        .field(next.description("What to give as `after`, if there are more rows."))
}

fn table_field(table: &Arc<TableInfo>, page: &str, filter: &str) -> Field {
    let shared = Arc::clone(table);
    let field = Field::new(name(&table.name), TypeRef::named_nn(page), move |context| {
        let table = Arc::clone(&shared);
        FieldFuture::new(async move {
            let database = Allowance::take(&context)?;
            let select = select(&table, &context, &database.limits)?;
            let budget = context.ctx.data::<Budget>()?;
            let _turn = context.ctx.data::<Allowance>()?.reading.lock().await;
            let select = select.only(asked_columns(&table, &context)).max_bytes(budget.left());
            let page = database.read(move |reader| reader.select(&select)).await?;
            budget.charge(page.bytes())?;
            Ok(Some(FieldValue::owned_any(page)))
        })
    });
    let arguments = [
        ("where", filter),
        ("orderBy", "String"),
        ("descending", "Boolean"),
        ("first", "Int"),
        ("after", "String"),
    ];
    arguments
        .into_iter()
        .fold(field, |field, (name, ty)| field.argument(InputValue::new(name, TypeRef::named(ty))))
}

/// The columns that are named within a page's `rows`.
fn asked_columns<'a>(table: &'a TableInfo, context: &ResolverContext) -> Vec<&'a str> {
    let mut asked = HashSet::new();
    for rows in context.ctx.field().selection_set() {
        asked.extend(rows.selection_set().map(|field| field.name()));
    }
    let columns = table.columns.iter().map(|column| column.name.as_str());
    columns.filter(|column| asked.contains(name(column).as_str())).collect()
}

fn select(
    table: &Arc<TableInfo>,
    context: &ResolverContext,
    limits: &Limits,
) -> Result<Select, String> {
    let argument = |name: &str| context.args.as_index_map().get(name).unwrap_or(&Value::Null);
    let size = match argument("first") {
        Value::Number(size) => size
            .as_u64()
            .and_then(|it| it.try_into().ok())
            .filter(|it| (1..=limits.page_size).contains(it)),
        _ => Some(DEFAULT_PAGE_SIZE.min(limits.page_size)),
    };
    let mut select = Select::new(
        Arc::clone(table),
        size.ok_or_else(|| format!("`first` must be from 1 to {}", limits.page_size))?,
    );
    let column = |wanted: &str| {
        table
            .columns
            .iter()
            .find(|it| name(&it.name) == wanted)
            .ok_or_else(|| format!("there is no column {wanted:?}"))
    };
    if let Value::Object(conditions) = argument("where") {
        for (wanted, tests) in conditions {
            let (column, Value::Object(tests)) = (column(wanted)?, tests) else { continue };
            for (operator, value) in tests {
                select = select.filter(&column.name, comparison(operator, value, column.ty)?);
            }
        }
    }
    if let Value::String(wanted) = argument("orderBy") {
        select = select.order_by(&column(wanted)?.name);
    }
    if let Value::String(next) = argument("after") {
        select = select.after(next);
    }
    Ok(if *argument("descending") == Value::Boolean(true) { select.descending() } else { select })
}

fn comparison(operator: &str, value: &Value, ty: ColumnType) -> Result<Comparison, String> {
    let cell = || values::input(value, ty);
    Ok(match (operator, value) {
        ("isNull", Value::Boolean(is_null)) => Comparison::IsNull(*is_null),
        ("in", Value::List(items)) => {
            Comparison::In(items.iter().map(|it| values::input(it, ty)).collect::<Result<_, _>>()?)
        }
        ("eq" | "in", _) => Comparison::Eq(cell()?),
        ("ne", _) => Comparison::Ne(cell()?),
        ("gt", _) => Comparison::Gt(cell()?),
        ("gte", _) => Comparison::Gte(cell()?),
        ("lt", _) => Comparison::Lt(cell()?),
        ("lte", _) => Comparison::Lte(cell()?),
        _ => return Err(format!("`{operator}` cannot be {value}")),
    })
}
