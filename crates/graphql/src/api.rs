//! The routes.

use std::{path::PathBuf, sync::Arc};

use axum::{
    Router,
    extract::DefaultBodyLimit,
    routing::{get, post},
};

use crate::{
    database::Database,
    explorer,
    limits::{Limits, MAX_REQUEST_BYTES},
    origins::{Origin, Origins},
    requests,
    served::Served,
    socket,
};

/// The API of one database. Its schema follows the tables.
#[derive(Clone)]
pub struct Api {
    database: PathBuf,
    limits: Limits,
    origins: Origins,
}

/// Why the schema could not be made.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ApiError(String);

impl Api {
    /// For a path or a `postgres://` URL.
    pub fn new(database: impl Into<PathBuf>) -> Self {
        Self { database: database.into(), limits: Limits::default(), origins: Origins::default() }
    }

    /// Sets what a client may take.
    #[must_use]
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Lets the pages of `origin` query and subscribe. By default only the API's own pages can.
    #[must_use]
    pub fn allow_origin(mut self, origin: Origin) -> Self {
        self.origins.0.push(origin);
        self
    }

    /// The explorer at `/`, queries and subscriptions at `/graphql`, and `/schema.graphql`.
    pub fn router(self) -> Router {
        let served = Arc::new(self.served());
        Router::new()
            .route("/graphql", post(requests::post).get(socket::open))
            .route("/schema.graphql", get(requests::schema))
            .layer(served.origins.cors())
            .route("/", get(explorer::show))
            .route("/playground.js", get(explorer::playground::script))
            .layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES))
            .with_state(served)
    }

    /// The schema as text, for a code generator.
    ///
    /// # Errors
    ///
    /// Fails if the database cannot be read.
    pub async fn schema(self) -> Result<String, ApiError> {
        Ok(self.served().catalog().await.map_err(ApiError)?.schema.sdl())
    }

    fn served(self) -> Served {
        Served::new(Database::new(self.database, self.limits), self.origins)
    }
}

/// The [routes](Api::router) for a path or a `postgres://` URL, which no other origin may use.
pub fn router(database: impl Into<PathBuf>, limits: Limits) -> Router {
    Api::new(database).limits(limits).router()
}
