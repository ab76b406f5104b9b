//! A table's field of `Subscription`: its changes, read from the feed.

use std::{sync::Arc, time::Duration};

use async_graphql::{
    Name, Value,
    dynamic::{
        Enum, EnumItem, Field, FieldFuture, FieldValue, InputValue, Object, ResolverContext,
        SubscriptionField, SubscriptionFieldFuture, TypeRef,
    },
};
use carbon_store::reader::{Change, Page, Select, TableInfo};
use futures::{Stream, stream};

use crate::{
    database::Database,
    schema::{allowance::Allowance, filters, names, rows},
    values,
};

const KIND: &str = "ChangeKind";
const LOOK_EVERY: Duration = Duration::from_millis(100);

/// One message.
struct Sent {
    position: u64,
    slot: u64,
    /// `None` for an undo.
    page: Option<Page>,
}

/// One subscription's way through the feed.
struct Follower {
    database: Arc<Database>,
    select: Select,
    position: u64,
}

pub(super) fn kind_type() -> Enum {
    Enum::new(KIND)
        .item(
            EnumItem::new("ROWS")
                .description("These are the slot's rows, in place of any that were sent."),
        )
        .item(
            EnumItem::new("UNDO")
                .description("The slot lost a fork, or is read again. Drop its rows."),
        )
}

pub(super) fn change_type(table: &TableInfo) -> Object {
    let value = |name: &str, ty: &str, of: fn(&Sent) -> Value| {
        Field::new(name, TypeRef::named_nn(ty), move |context| {
            FieldFuture::from_value(context.parent_value.downcast_ref().map(of))
        })
    };
    let kind =
        |sent: &Sent| Value::Enum(Name::new(if sent.page.is_some() { "ROWS" } else { "UNDO" }));
    let position = value("position", "BigInt", |sent| sent.position.to_string().into());
    let rows = Field::new("rows", rows::list_type(table), |context| {
        let sent = context.parent_value.downcast_ref::<Sent>();
        FieldFuture::Value(sent.map(|sent| rows::list(sent.page.as_ref())))
    });
    Object::new(names::type_of("Change", table))
        .field(position.description("What to give as `after`, to go on from here."))
        .field(value("kind", KIND, kind))
        .field(value("slot", "BigInt", |sent| sent.slot.to_string().into()))
        .field(rows)
}

pub(super) fn field(table: &Arc<TableInfo>) -> SubscriptionField {
    let shared = Arc::clone(table);
    let ty = TypeRef::named_nn(names::type_of("Change", table));
    let field = SubscriptionField::new(names::field(&table.name), ty, move |context| {
        let table = Arc::clone(&shared);
        SubscriptionFieldFuture::new(
            async move { Ok(Follower::new(table, &context).await?.stream()) },
        )
    });
    let after = InputValue::new("after", TypeRef::named("BigInt"));
    let after = after.description("A position in the feed. By default, its end.");
    field.argument(filters::argument(table)).argument(after)
}

impl Follower {
    async fn new(
        table: Arc<TableInfo>,
        context: &ResolverContext<'_>,
    ) -> async_graphql::Result<Self> {
        let allowance = context.ctx.data::<Allowance>()?;
        allowance.take_the_only_subscription()?;
        let database = Arc::clone(&allowance.database);
        let columns = rows::asked_columns(&table, context, &["rows"]);
        let select = filters::apply(Select::new(table, usize::MAX), context)?
            .only(columns)
            .max_bytes(database.limits.memory_of_a_message());
        let position = match values::whole_number(context, "after")? {
            Some(position) => position,
            None => database.read(|reader| reader.feed_end()).await?,
        };
        Ok(Self { database, select, position })
    }

    fn stream<'a>(self) -> impl Stream<Item = async_graphql::Result<FieldValue<'a>>> {
        stream::try_unfold(self, async |mut follower| {
            let sent = follower.next().await?;
            Ok(Some((FieldValue::owned_any(sent), follower)))
        })
    }

    async fn next(&mut self) -> Result<Sent, String> {
        loop {
            while self.database.feed_end(LOOK_EVERY).await? == self.position {
                tokio::time::sleep(LOOK_EVERY).await;
            }
            let select = self.select.clone();
            let after = self.position;
            match self.database.read(move |reader| reader.next_change(&select, after)).await? {
                Change::Rows { position, slot, page } => {
                    self.position = position;
                    if !page.rows.is_empty() {
                        return Ok(Sent { position, slot, page: Some(page) });
                    }
                }
                Change::Undo { position, slot } => {
                    self.position = position;
                    return Ok(Sent { position, slot, page: None });
                }
                Change::Nothing { end } => {
                    self.position = end;
                    tokio::time::sleep(LOOK_EVERY).await;
                }
            }
        }
    }
}
