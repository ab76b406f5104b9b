//! What every view is given, and the page around it.

use axum::{
    http::{StatusCode, header::CONTENT_SECURITY_POLICY},
    response::{Html, IntoResponse, Response},
};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::{
    database::Database,
    explorer::parameters::{NotANumber, Parameters},
    search::Search,
    served::Catalog,
};

/// Nothing is loaded from outside, and no script runs but our own file.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'self'; \
    connect-src 'self'; img-src data:; form-action 'self'; base-uri 'none'";
/// The memory that a view's rows may take. Their HTML takes several times that.
const MAX_ROW_BYTES: usize = 16 << 20;

#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub(super) database: &'a Database,
    pub(super) catalog: &'a Catalog,
    pub(super) parameters: &'a Parameters,
}

pub(super) struct View {
    pub(super) title: String,
    pub(super) body: Markup,
}

/// Why a view cannot be shown, and what to do.
pub(super) struct Failure {
    code: StatusCode,
    title: &'static str,
    advice: Markup,
}

impl<'a> Context<'a> {
    pub(super) fn max_bytes(self) -> usize {
        self.database.limits.memory.min(MAX_ROW_BYTES)
    }

    pub(super) fn search(self) -> Search<'a> {
        Search {
            database: self.database,
            tables: &self.catalog.tables,
            max_bytes: self.max_bytes(),
        }
    }
}

impl View {
    pub(super) fn into_response(self) -> Response {
        self.page(StatusCode::OK, "")
    }

    fn page(self, code: StatusCode, searched: &str) -> Response {
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    link rel="icon" href="data:,";
                    title { (self.title) " · Carbon" }
                    style { (PreEscaped(include_str!("style.css"))) }
                }
                body {
                    a.skip href="#main" { "Skip to the content" }
                    header {
                        nav aria-label="Explorer" {
                            a.brand href="?" { "Carbon" }
                            a href="?playground" { "GraphQL" }
                        }
                        form role="search" {
                            input type="search" name="q" value=(searched) required spellcheck="false"
                                aria-label="Signature, address or slot" placeholder="Signature, address or slot";
                            button { "Search" }
                        }
                    }
                    main id="main" { (self.body) }
                }
            }
        };
        (code, [(CONTENT_SECURITY_POLICY, POLICY)], Html(page.into_string())).into_response()
    }
}

impl Failure {
    pub(super) fn not_found(advice: Markup) -> Self {
        Self { code: StatusCode::NOT_FOUND, title: "Not found", advice }
    }

    pub(super) fn mistake(advice: impl AsRef<str>) -> Self {
        let advice = html! { (advice.as_ref()) };
        Self { code: StatusCode::BAD_REQUEST, title: "That cannot be shown", advice }
    }

    pub(super) fn into_response(self, parameters: &Parameters) -> Response {
        let body = html! { h1 { (self.title) } p role="alert" { (self.advice) } };
        let view = View { title: self.title.into(), body };
        view.page(self.code, parameters.get("q").unwrap_or_default())
    }
}

impl From<NotANumber> for Failure {
    fn from(NotANumber(name): NotANumber) -> Self {
        Self::mistake(format!("In this address, {name} must be a whole number."))
    }
}

/// What the database said.
impl From<String> for Failure {
    fn from(cause: String) -> Self {
        let advice = html! {
            strong { (cause) } br;
            "If it ran out of time, it needs an index: " code { "carbon index --lookups" }
            " builds those for searching, and " code { "--index 'TABLE(COLUMN)'" }
            " one for a filter or an order. Otherwise, " code { "carbon status" } " shows what the database holds."
        };
        Self { code: StatusCode::SERVICE_UNAVAILABLE, title: "The query failed", advice }
    }
}

/// A table that scrolls sideways on its own, by keyboard too.
pub(super) fn scrolling(label: &str, contents: Markup) -> Markup {
    html! { div.scrolls tabindex="0" role="region" aria-label=(label) { table { (contents) } } }
}

pub(super) fn headings(names: &[&str]) -> Markup {
    html! { thead { tr { @for name in names { th scope="col" { (name) } } } } }
}
