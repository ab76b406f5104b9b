//! What is served: a database, and the schema of the tables that it has now.

use std::{sync::Arc, time::Duration};

use async_graphql::dynamic::Schema;
use carbon_store::{
    Rollup, StoreError,
    reader::{Reader, TableInfo, Views},
};
use tokio::{sync::Mutex, time::Instant};

use crate::{database::Database, origins::Origins, schema};

const CATALOG_LIFETIME: Duration = Duration::from_secs(1);

pub(crate) struct Served {
    pub(crate) database: Arc<Database>,
    pub(crate) origins: Origins,
    remembered: Mutex<Option<Remembered>>,
}

pub(crate) struct Catalog {
    /// Carbon's, and then users' views.
    pub(crate) tables: Vec<Arc<TableInfo>>,
    pub(crate) schema: Schema,
    pub(crate) listing: Listing,
}

/// What the database says that it has.
#[derive(PartialEq)]
pub(crate) struct Listing {
    tables: Vec<TableInfo>,
    pub(crate) views: Views,
    pub(crate) rollups: Vec<Rollup>,
}

struct Remembered {
    catalog: Arc<Catalog>,
    read_at: Instant,
}

impl Served {
    pub(crate) fn new(database: Database, origins: Origins) -> Self {
        Self { database: database.into(), origins, remembered: Mutex::default() }
    }

    pub(crate) async fn catalog(&self) -> Result<Arc<Catalog>, String> {
        let mut remembered = self.remembered.lock().await;
        if let Some(fresh) =
            remembered.as_ref().filter(|it| it.read_at.elapsed() < CATALOG_LIFETIME)
        {
            return Ok(Arc::clone(&fresh.catalog));
        }
        let listing = self.database.read(Listing::read).await?;
        let catalog = match remembered.take() {
            Some(old) if old.catalog.listing == listing => old.catalog,
            _ => Arc::new(self.catalog_of(listing)?),
        };
        *remembered = Some(Remembered { catalog: Arc::clone(&catalog), read_at: Instant::now() });
        Ok(catalog)
    }

    fn catalog_of(&self, listing: Listing) -> Result<Catalog, String> {
        for problem in &listing.views.problems {
            log::warn!("a view is not served: {problem}");
        }
        let tables = listing.tables.iter().chain(&listing.views.readable);
        let tables = Vec::from_iter(tables.cloned().map(Arc::new));
        let schema = schema::build(&tables, &self.database.limits).map_err(|it| it.to_string())?;
        Ok(Catalog { tables, schema, listing })
    }
}

impl Catalog {
    pub(crate) fn table(&self, name: &str) -> Option<&Arc<TableInfo>> {
        self.tables.iter().find(|table| table.name == name)
    }

    pub(crate) fn rollup(&self, name: &str) -> Option<&Rollup> {
        self.listing.rollups.iter().find(|rollup| rollup.name() == name)
    }
}

impl Listing {
    fn read(reader: &Reader) -> Result<Self, StoreError> {
        Ok(Self { tables: reader.tables()?, views: reader.views()?, rollups: reader.rollups()? })
    }
}
