//! The explorer: pages of HTML, made on the server. Only the playground has a script.
//!
//! Every view is the one route with another query string, so each has its own URL, and the links hold
//! wherever the router is nested. The templates escape every value.

mod address;
mod cells;
mod charts;
mod csv_file;
mod frame;
mod overview;
mod parameters;
pub(crate) mod playground;
mod rollup_chart;
mod slot;
mod table;
mod table_query;
mod transaction;

use std::sync::Arc;

use axum::{
    extract::{OriginalUri, Query, State},
    response::{IntoResponse, Redirect, Response},
};
use maud::html;
use solana_pubkey::Pubkey;
use solana_signature::Signature;

use self::{
    frame::{Context, Failure, View},
    parameters::{Link, Parameters},
};
use crate::served::Served;

pub(crate) async fn show(
    State(served): State<Arc<Served>>,
    OriginalUri(uri): OriginalUri,
    Query(parameters): Query<Parameters>,
) -> Response {
    let database = &served.database;
    let response = async {
        let _turn = database.turn().await;
        let catalog = served.catalog().await?;
        let context = Context { database, catalog: &catalog, parameters: &parameters };
        Ok(respond(context, uri.path()).await)
    };
    let response = database.in_time(response).await.unwrap_or_else(|cause| Err(cause.into()));
    response.unwrap_or_else(|failure| failure.into_response(&parameters))
}

async fn respond(context: Context<'_>, path: &str) -> Result<Response, Failure> {
    let parameters = context.parameters;
    let view = if let Some(text) = parameters.get("q") {
        return Ok(Redirect::to(&search(context, text.trim())?.to_string()).into_response());
    } else if let Some(name) = parameters.get("table") {
        let table = context.catalog.table(name).ok_or_else(|| {
            Failure::not_found(html! {
                "There is no table " code { (name) } ". The " a href="?" { "overview" } " lists those that there are."
            })
        })?;
        if parameters.get("format") == Some("csv") {
            return csv_file::download(context, table).await;
        }
        table::view(context, table).await?
    } else if let Some(signature) = parameters.get("tx") {
        transaction::view(context, signature).await?
    } else if let Some(address) = parameters.get("address") {
        address::view(context, address).await?
    } else if let Some(slot) = parameters.number("slot")? {
        slot::view(context, slot).await?
    } else if parameters.has("playground") {
        playground::view(context, path)
    } else {
        overview::view(context).await?
    };
    Ok(View::into_response(view))
}

/// The view of whatever `text` names.
fn search(context: Context, text: &str) -> Result<Link, Failure> {
    if text.parse::<Signature>().is_ok() {
        Ok(Link::to("tx", text))
    } else if text.parse::<Pubkey>().is_ok() {
        Ok(Link::to("address", text))
    } else if let Ok(slot) = text.replace([',', '_'], "").parse::<u64>() {
        Ok(Link::to("slot", slot))
    } else if context.catalog.table(text).is_some() {
        Ok(Link::to("table", text))
    } else {
        Err(Failure::mistake(
            "That is no signature, address, slot or table. Check that it was copied whole.",
        ))
    }
}
