//! Reading the change feed. Every method needs the store to be open.

use carbon_table::status::WebhookStatus;

use crate::{
    db::{self, Db},
    error::{Cause, StoreError},
    feed::{Entry, Lease, Subscription, entries, readers},
    sql_store::SqlStore,
};

impl SqlStore {
    /// From now on, every indexer of this database keeps its changes for `subscription`. `holder` is
    /// any name of this process, which takes the reader over from any other.
    ///
    /// # Errors
    ///
    /// Here and below: fails if the database does. This also names a table that is no dataset's.
    pub async fn subscribe(
        &self,
        subscription: &Subscription,
        holder: &str,
    ) -> Result<(), StoreError> {
        let subscription = subscription.clone();
        let holder = holder.to_owned();
        self.write(move |db| readers::subscribe(db, &subscription, &holder)).await
    }

    /// The first entry after `position` that the reader `name` wants.
    pub async fn next_entry(&self, name: &str, position: u64) -> Result<Option<Entry>, StoreError> {
        let name = name.to_owned();
        let read = move |db: &mut dyn Db| {
            let reader = readers::named(db, &name)?;
            entries::next(db, &reader, position)
        };
        self.try_in_session(move |session, _| db::read(&mut *session.db, &read)).await
    }

    /// Saves the reader's position and what last went wrong, unless another process holds it. Call it
    /// every few seconds, or another may take it over.
    pub async fn renew_reader(
        &self,
        name: &str,
        holder: &str,
        position: u64,
        last_error: Option<String>,
    ) -> Result<Lease, StoreError> {
        let name = name.to_owned();
        let holder = holder.to_owned();
        self.write(move |db| readers::renew(db, &name, &holder, position, last_error.as_deref()))
            .await
    }

    /// Lets any other process take the readers of `holder` at once.
    pub async fn release_readers(&self, holder: &str) -> Result<(), StoreError> {
        let holder = holder.to_owned();
        self.write(move |db| readers::release(db, &holder)).await
    }

    /// Every reader, whichever run made it.
    pub async fn readers(&self) -> Result<Vec<WebhookStatus>, StoreError> {
        self.try_in_session(|session, _| db::read(&mut *session.db, readers::statuses)).await
    }

    pub(super) async fn write<T: Send + 'static>(
        &self,
        work: impl Fn(&mut dyn Db) -> Result<T, Cause> + Send + 'static,
    ) -> Result<T, StoreError> {
        self.try_in_session(move |session, _| db::write(&mut *session.db, &work)).await
    }
}
