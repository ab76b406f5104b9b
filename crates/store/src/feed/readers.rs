//! The feed's readers: what each wants, how far it has come, and which process works for it.

use carbon_table::{Cell, status::WebhookStatus};

use crate::{
    db::{self, Db, Sql, list},
    error::Cause,
    feed::entries,
    held::cursors,
};

/// A reader whose process has been silent this long is taken over by any other that has it.
const LEASE_SECONDS: u64 = 30;
/// A reader that no run has had for this long is forgotten, or the feed would grow for ever.
const ABSENT_SECONDS: u64 = 7 * 86_400;

/// What a reader wants of the feed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Subscription {
    /// What its position is kept under.
    pub name: String,
    /// The tables, by name.
    pub tables: Vec<String>,
    /// Whether it wants the past too.
    pub history: History,
}

/// Which slots a reader wants.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum History {
    /// Any that are committed once it has subscribed.
    All,
    /// Only those after this one. A reader keeps the first such slot that it was given, so that it
    /// misses nothing while it is stopped.
    After(u64),
}

/// A reader, as one process finds it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Lease {
    /// Whether this process is the one to work for it.
    pub is_held: bool,
    /// The last entry that it has taken.
    pub position: u64,
    /// The entries that it wants after that.
    pub lag: u64,
}

pub(crate) struct Reader {
    pub(crate) name: String,
    pub(crate) tables: Vec<String>,
    pub(crate) first_slot: u64,
    position: u64,
    holder: String,
    seen_at: u64,
    last_error: Option<String>,
}

pub(crate) fn all(db: &mut dyn Db) -> Result<Vec<Reader>, Cause> {
    let select = "SELECT name, tables, first_slot, position, holder, seen_at, last_error
        FROM carbon_webhooks ORDER BY name";
    let reader = |[name, tables, first_slot, position, holder, seen_at, error]: [Cell; 7]| {
        Ok(Reader {
            name: name.as_str().into(),
            tables: serde_json::from_str(tables.as_str())?,
            first_slot: first_slot.number().unwrap_or(0),
            position: position.number().unwrap_or(0),
            holder: holder.as_str().into(),
            seen_at: seen_at.number().unwrap_or(0),
            last_error: (error != Cell::Null).then(|| error.as_str().into()),
        })
    };
    db::select(db, select, &[])?.into_iter().map(reader).collect()
}

pub(crate) fn named(db: &mut dyn Db, name: &str) -> Result<Reader, Cause> {
    let found = all(db)?.into_iter().find(|reader| reader.name == name);
    found.ok_or_else(|| Cause::Refused(format!("the webhook {name:?} has been removed")))
}

/// Makes or updates a reader, and gives it to `holder`. A new one starts at the feed's end.
pub(crate) fn subscribe(db: &mut dyn Db, wanted: &Subscription, holder: &str) -> Result<(), Cause> {
    for table in &wanted.tables {
        let of_a_dataset = "SELECT name FROM carbon_tables WHERE name = $1 AND (
            (program IS NOT NULL AND key_length = 4) OR identity IN (SELECT identity FROM carbon_dataset_tables)
        )";
        if db::texts(db, of_a_dataset, &[table.into()])?.is_empty() {
            return Err(Cause::Refused(format!(
                "a webhook names {table:?}, which is no table of a program or a dataset; views and accounts cannot be sent"
            )));
        }
    }
    let first_slot = match wanted.history {
        History::All => 0,
        History::After(slot) => slot.saturating_add(1),
    };
    let upsert = "INSERT INTO carbon_webhooks AS held
        VALUES ($1, $2, $3, (SELECT position FROM carbon_feed_end), $4, $5, NULL)
        ON CONFLICT (name) DO UPDATE SET tables = $2, holder = $4, seen_at = $5,
            first_slot = CASE WHEN $3 = 0 OR held.first_slot = 0 THEN $3 ELSE held.first_slot END";
    let name = (&wanted.name).into();
    let row =
        [name, list(&wanted.tables), db::slot(first_slot), holder.into(), cursors::now().into()];
    db.execute(upsert, &row).map(drop)
}

/// Saves how far `holder` has come, if the reader is still its own or is free to take.
pub(crate) fn renew(
    db: &mut dyn Db,
    name: &str,
    holder: &str,
    position: u64,
    last_error: Option<&str>,
) -> Result<Lease, Cause> {
    let now = cursors::now();
    let update = "UPDATE carbon_webhooks SET holder = $2, seen_at = $3, last_error = $4,
            position = CASE WHEN position < $5 THEN $5 ELSE position END
        WHERE name = $1 AND (holder = $2 OR holder IS NULL OR seen_at < $6)";
    let expired = now.saturating_sub(LEASE_SECONDS);
    let row = [
        name.into(),
        holder.into(),
        now.into(),
        last_error.into(),
        position.into(),
        expired.into(),
    ];
    db.execute(update, &row)?;

    let mut reader = named(db, name)?;
    // Read first, since nothing up to it can appear later.
    let end = db.query("SELECT position FROM carbon_feed_end", &[])?.concat();
    let lag = lag(db, &reader)?;
    if lag == 0
        && let Some(end) = end.first().and_then(Cell::number)
        && end > reader.position
    {
        // What it does not want must not be kept for it.
        reader.position = end;
        db.execute(
            "UPDATE carbon_webhooks SET position = $2 WHERE name = $1",
            &[name.into(), end.into()],
        )?;
    }
    Ok(Lease { is_held: reader.holder == holder, position: reader.position, lag })
}

pub(crate) fn release(db: &mut dyn Db, holder: &str) -> Result<(), Cause> {
    db.execute("UPDATE carbon_webhooks SET holder = NULL WHERE holder = $1", &[holder.into()])
        .map(drop)
}

pub(crate) fn forget_absent(db: &mut dyn Db, now: u64) -> Result<(), Cause> {
    for reader in all(db)?.iter().filter(|it| it.seen_at + ABSENT_SECONDS < now) {
        log::warn!(
            "no run has had the webhook {} for a week, so it is forgotten, with {} messages unsent",
            reader.name,
            lag(db, reader)?
        );
        db.execute("DELETE FROM carbon_webhooks WHERE name = $1", &[(&reader.name).into()])?;
    }
    Ok(())
}

pub(crate) fn statuses(db: &mut dyn Db) -> Result<Vec<WebhookStatus>, Cause> {
    let mut statuses = Vec::new();
    for reader in all(db)? {
        let mut status = WebhookStatus::default();
        status.lag = lag(db, &reader)?;
        status.name = reader.name;
        status.last_error = reader.last_error;
        status.seen_at = reader.seen_at;
        statuses.push(status);
    }
    Ok(statuses)
}

fn lag(db: &mut dyn Db, reader: &Reader) -> Result<u64, Cause> {
    let Sql { text, params } = entries::wanted_after(db, reader, reader.position);
    let count = db.query(&format!("SELECT count(DISTINCT position) {text}"), &params)?.concat();
    Ok(count.first().and_then(Cell::number).unwrap_or(0))
}
