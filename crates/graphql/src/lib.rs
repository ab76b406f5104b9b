//! A read-only GraphQL API over a store's tables, with subscriptions and an explorer. `docs/api.md`
//! describes them.
//!
//! ```no_run
//! # async fn serve() -> Result<(), Box<dyn std::error::Error>> {
//! use carbon_graphql::{Api, axum};
//!
//! let api = Api::new("carbon.db").allow_origin("https://app.example.com".parse()?);
//! let app = axum::Router::new().nest("/index", api.router());
//! axum::serve(tokio::net::TcpListener::bind("127.0.0.1:4000").await?, app).await?;
//! # Ok(()) }
//! ```

mod api;
mod budget;
mod database;
mod explorer;
mod limits;
mod origins;
mod requests;
mod schema;
mod search;
mod served;
mod size;
mod socket;
mod values;

pub use axum;

pub use self::{
    api::{Api, ApiError, router},
    limits::Limits,
    origins::{Origin, OriginError},
};
