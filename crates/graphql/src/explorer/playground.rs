//! A page on which to write queries and subscriptions, beside the schema.

use axum::{http::header::CONTENT_TYPE, response::IntoResponse};
use maud::html;

use crate::explorer::frame::{Context, View};

const EXAMPLE_COLUMNS: usize = 4;

pub(crate) async fn script() -> impl IntoResponse {
    ([(CONTENT_TYPE, "text/javascript; charset=utf-8")], include_str!("playground.js"))
}

/// `path` is the page's own.
pub(super) fn view(context: Context, path: &str) -> View {
    // Nested at `/index`, the page has no slash at its end, and its files are in `index/`.
    let folder = format!("./{}/", path.rsplit('/').next().unwrap_or_default()).replace("//", "/");
    let query = context.parameters.get("query").map_or_else(|| example(context), str::to_owned);
    let body = html! {
        h1 { "GraphQL" }
        p { "Apps send queries and subscriptions to " code { "/graphql" } ". Code generators read "
            a href={ (folder) "schema.graphql" } { "schema.graphql" } "." }
        noscript { p.warning { "The playground needs JavaScript." } }
        div.playground {
            form id="request" data-endpoint={ (folder) "graphql" } {
                label for="query" { "Query or subscription" }
                textarea id="query" rows="14" spellcheck="false" autocapitalize="off" { (query) }
                label for="variables" { "Variables, as JSON" }
                textarea id="variables" rows="2" spellcheck="false" autocapitalize="off" {
                    (context.parameters.get("variables").unwrap_or_default())
                }
                div {
                    button { "Run" } " " button id="stop" type="button" hidden { "Stop" }
                    span.none { " or Ctrl+Enter" }
                }
            }
            div {
                p id="state" role="status" { "The reply appears here." }
                pre id="reply" tabindex="0" aria-label="Reply" {}
            }
        }
        h2 { "Schema" }
        input id="filter" type="search" aria-label="Find a table" placeholder="Find a table";
        div id="schema" {}
        script src={ (folder) "playground.js" } {}
    };
    View { title: "GraphQL".into(), body }
}

fn example(context: Context) -> String {
    let tables =
        context.catalog.tables.iter().filter(|it| it.name.starts_with(char::is_alphabetic));
    let table = tables.min_by_key(|it| {
        (it.name != "solana_swaps", !it.is_by_slot(), it.name.starts_with("carbon_"))
    });
    let Some(table) = table else { return "{ carbonStatus }".into() };
    let columns = table.columns.iter().map(|column| column.name.as_str());
    let columns =
        columns.filter(|name| name.starts_with(char::is_alphabetic)).take(EXAMPLE_COLUMNS);
    format!(
        "{{\n  {}(first: 5, descending: true) {{\n    totalCount\n    rows {{ {} }}\n  }}\n}}",
        table.name,
        Vec::from_iter(columns).join(" ")
    )
}
