//! What is served: a database, and the schema of the tables that it has now.

use std::{sync::Arc, time::Duration};

use async_graphql::dynamic::Schema;
use carbon_store::reader::{Reader, TableInfo};
use tokio::{sync::Mutex, time::Instant};

use crate::{database::Database, schema};

const CATALOG_LIFETIME: Duration = Duration::from_secs(1);

pub(crate) struct Served {
    pub(crate) database: Arc<Database>,
    remembered: Mutex<Option<Remembered>>,
}

pub(crate) struct Catalog {
    pub(crate) tables: Vec<Arc<TableInfo>>,
    pub(crate) schema: Schema,
}

struct Remembered {
    catalog: Arc<Catalog>,
    read_at: Instant,
}

impl Served {
    pub(crate) fn new(database: Database) -> Self {
        Self { database: database.into(), remembered: Mutex::default() }
    }

    pub(crate) async fn catalog(&self) -> Result<Arc<Catalog>, String> {
        let mut remembered = self.remembered.lock().await;
        if let Some(fresh) =
            remembered.as_ref().filter(|it| it.read_at.elapsed() < CATALOG_LIFETIME)
        {
            return Ok(Arc::clone(&fresh.catalog));
        }
        let tables = self.database.read(Reader::tables).await?;
        let tables = Vec::from_iter(tables.into_iter().map(Arc::new));
        let catalog = match remembered.take() {
            Some(old) if old.catalog.tables == tables => old.catalog,
            _ => {
                let schema = schema::build(&tables, &self.database.limits);
                Arc::new(Catalog { schema: schema.map_err(|error| error.to_string())?, tables })
            }
        };
        *remembered = Some(Remembered { catalog: Arc::clone(&catalog), read_at: Instant::now() });
        Ok(catalog)
    }
}
