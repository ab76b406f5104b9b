//! One request's way to the database.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use async_graphql::dynamic::ResolverContext;
use tokio::sync::{Mutex, MutexGuard};

use crate::{budget::Budget, database::Database};

pub(crate) struct Allowance {
    pub(super) database: Arc<Database>,
    pages_read: AtomicUsize,
    /// Pages are read in turn, so that each knows how much memory is left.
    reading: Mutex<()>,
}

/// The right to read one page now.
pub(super) struct Turn<'a> {
    pub(super) database: &'a Database,
    pub(super) budget: &'a Budget,
    _reading: MutexGuard<'a, ()>,
}

impl Allowance {
    pub(crate) fn new(database: Arc<Database>) -> Self {
        Self { database, pages_read: 0.into(), reading: Mutex::default() }
    }

    /// Each subscription takes one of the server's places, so a request may have only one.
    pub(super) fn take_the_only_subscription(&self) -> Result<(), &'static str> {
        match self.pages_read.fetch_add(1, Relaxed) {
            0 => Ok(()),
            _ => Err("a subscription has one field; start another for each table"),
        }
    }

    /// Counts one page against the request's limit, and waits for its turn.
    pub(super) async fn take<'a>(context: &ResolverContext<'a>) -> async_graphql::Result<Turn<'a>> {
        let Self { database, pages_read, reading } = context.ctx.data()?;
        let limit = database.limits.pages;
        if pages_read.fetch_add(1, Relaxed) >= limit {
            return Err(format!("the request is over the limit of {limit} pages").into());
        }
        Ok(Turn { database, budget: context.ctx.data()?, _reading: reading.lock().await })
    }
}
