//! A read-only GraphQL API over a store's tables, and a front page. `docs/api.md` describes both.
//!
//! ```no_run
//! # async fn serve() -> std::io::Result<()> {
//! use carbon_graphql::{Limits, axum, router};
//!
//! let app = axum::Router::new().nest("/index", router("carbon.db", Limits::default()));
//! axum::serve(tokio::net::TcpListener::bind("127.0.0.1:4000").await?, app).await
//! # }
//! ```

mod budget;
mod database;
mod page;
mod schema;
mod served;
mod size;
mod values;

use std::{path::PathBuf, sync::Arc, time::Duration};

use async_graphql::ServerError;
pub use axum;
use axum::{
    Json, Router,
    extract::{DefaultBodyLimit, State},
    routing::{get, post},
};

use self::{budget::Budget, database::Database, served::Served};

const MAX_REQUEST_BYTES: usize = 64 << 10;

/// What one request may take.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The most rows of a page; 1,000 by default.
    pub page_size: usize,
    /// The most pages of a request; 20 by default.
    pub pages: usize,
    /// How deep a query may nest; 16 by default, which introspection needs.
    pub depth: usize,
    /// How long it may run; 10 s by default.
    pub time: Duration,
    /// The memory that its rows and its reply may take, in bytes; 128 MiB by default.
    pub memory: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            page_size: 1_000,
            pages: 20,
            depth: 16,
            time: Duration::from_secs(10),
            memory: 128 << 20,
        }
    }
}

/// `GET /` and `POST /graphql`, for a path or a `postgres://` URL. The schema follows the tables.
pub fn router(database: impl Into<PathBuf>, limits: Limits) -> Router {
    Router::new()
        .route("/", get(page::show))
        .route("/graphql", post(execute))
        .layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES))
        .with_state(Arc::new(Served::new(Database::new(database.into(), limits))))
}

async fn execute(
    State(served): State<Arc<Served>>,
    Json(mut request): Json<async_graphql::Request>,
) -> Json<async_graphql::Response> {
    let database = &served.database;
    let run = async {
        let _turn = database.turn().await;
        size::check(&mut request)?;
        let budget = Budget::new(database.limits.memory);
        let request =
            request.data(budget.clone()).data(schema::Allowance::new(Arc::clone(database)));
        let response = served.catalog().await?.schema.execute(request).await;
        // What there is of a reply that went over would pass for the whole.
        budget.charge(0).map(|()| response)
    };
    let failed =
        |cause: String| async_graphql::Response::from_errors(vec![ServerError::new(cause, None)]);
    Json(database.in_time(run).await.unwrap_or_else(failed))
}
