//! A table's field of `Query`: a page of its rows, and totals of all that the filter takes.

use std::sync::Arc;

use async_graphql::{
    Value,
    dynamic::{Field, FieldFuture, FieldValue, InputValue, Object, ResolverContext, TypeRef},
};
use carbon_store::{
    Cell,
    reader::{ColumnInfo, Page, Select, Summary, TableInfo},
};

use crate::{
    budget::Budget,
    limits::Limits,
    schema::{allowance::Allowance, filters, names, rows},
};

const DEFAULT_PAGE_SIZE: usize = 100;
const AGGREGATES: [&str; 3] = ["sum", "min", "max"];

/// Only what was asked for is read.
#[derive(Default)]
struct Answer {
    page: Option<Page>,
    count: Option<u64>,
    /// For each of [`AGGREGATES`], a cell for each of the table's columns.
    aggregates: [Vec<Cell>; 3],
}

pub(super) fn field(table: &Arc<TableInfo>) -> Field {
    let shared = Arc::clone(table);
    let ty = TypeRef::named_nn(names::type_of("Page", table));
    let field = Field::new(names::field(&table.name), ty, move |context| {
        let table = Arc::clone(&shared);
        FieldFuture::new(
            async move { Ok(Some(FieldValue::owned_any(answer(table, &context).await?))) },
        )
    });
    field
        .argument(filters::argument(table))
        .argument(InputValue::new("orderBy", TypeRef::named("String")))
        .argument(InputValue::new("descending", TypeRef::named("Boolean")))
        .argument(InputValue::new("first", TypeRef::named("Int")))
        .argument(InputValue::new("after", TypeRef::named("String")))
}

/// That of the page, and that of its totals if the table has numbers.
pub(super) fn types(table: &TableInfo) -> Vec<Object> {
    let rows = Field::new("rows", rows::list_type(table), |context| {
        let answer = context.parent_value.downcast_ref::<Answer>();
        FieldFuture::Value(answer.map(|answer| rows::list(answer.page.as_ref())))
    });
    let next = Field::new("next", TypeRef::named("String"), |context| {
        FieldFuture::new(async move {
            let page = &context.parent_value.try_downcast_ref::<Answer>()?.page;
            let next = page.as_ref().and_then(|page| page.next.as_deref());
            context.ctx.data::<Budget>()?.charge(next.map_or(0, str::len))?;
            Ok(next.map(Value::from))
        })
    });
    let count = Field::new("totalCount", TypeRef::named_nn("Int"), |context| {
        let answer = context.parent_value.downcast_ref::<Answer>();
        FieldFuture::from_value(answer.and_then(|answer| answer.count).map(Value::from))
    });
    let mut page = Object::new(names::type_of("Page", table))
        .field(rows)
        .field(next.description("What to give as `after`, if there are more rows."))
        .field(count.description("How many rows `where` takes, on all pages."));
    if !table.columns.iter().any(is_a_number) {
        return vec![page];
    }

    let numbers = Object::new(names::type_of("Numbers", table));
    for (at, name) in AGGREGATES.into_iter().enumerate() {
        let field = Field::new(name, TypeRef::named_nn(numbers.type_name()), move |context| {
            let answer = context.parent_value.downcast_ref::<Answer>();
            FieldFuture::Value(
                answer.map(|answer| FieldValue::borrowed_any(&answer.aggregates[at])),
            )
        });
        page = page.field(field.description("Of the rows that `where` takes, on all pages."));
    }
    let columns = table.columns.iter().enumerate().filter(|(_, column)| is_a_number(column));
    vec![
        page,
        columns.map(|(at, column)| rows::cell_field(at, column)).fold(numbers, Object::field),
    ]
}

fn is_a_number(column: &ColumnInfo) -> bool {
    column.is_typed && column.holds_numbers()
}

async fn answer(
    table: Arc<TableInfo>,
    context: &ResolverContext<'_>,
) -> async_graphql::Result<Answer> {
    let turn = Allowance::take(context).await?;
    let select = select(&table, context, &turn.database.limits)?;
    let is_asked = |name| context.ctx.field().selection_set().any(|field| field.name() == name);
    let mut answer = Answer::default();
    if is_asked("rows") || is_asked("next") {
        let columns = rows::asked_columns(&table, context, &["rows"]);
        let select = select.clone().only(columns).max_bytes(turn.budget.left());
        let page = turn.database.read(move |reader| reader.select(&select)).await?;
        turn.budget.charge(page.bytes())?;
        answer.page = Some(page);
    }
    if is_asked("totalCount") {
        let select = select.clone();
        answer.count = Some(turn.database.read(move |reader| reader.count(&select)).await?);
    }
    let columns = rows::asked_columns(&table, context, &AGGREGATES);
    if !columns.is_empty() {
        let asked = columns.clone();
        let summaries = turn.database.read(move |reader| reader.summarise(&select, &asked)).await?;
        answer.aggregates = aggregates(&table, &columns, &summaries);
    }
    Ok(answer)
}

fn aggregates(table: &TableInfo, columns: &[String], summaries: &[Summary]) -> [Vec<Cell>; 3] {
    let row = |pick: fn(&Summary) -> &Cell| {
        let cells = table.columns.iter().map(|column| {
            let position = columns.iter().position(|asked| *asked == column.name);
            position.map_or(Cell::Null, |at| pick(&summaries[at]).clone())
        });
        cells.collect()
    };
    [row(|it| &it.sum), row(|it| &it.min), row(|it| &it.max)]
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
    let size = size.ok_or_else(|| format!("`first` must be from 1 to {}", limits.page_size))?;
    let mut select = filters::apply(Select::new(Arc::clone(table), size), context)?;
    if let Value::String(wanted) = argument("orderBy") {
        select = select.order_by(&names::column(table, wanted)?.name);
    }
    if let Value::String(next) = argument("after") {
        select = select.after(next);
    }
    Ok(if *argument("descending") == Value::Boolean(true) { select.descending() } else { select })
}
