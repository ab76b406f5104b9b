//! The connection: its URL, its statements, and which failures may pass.

use std::{fmt, time::Duration};

use bytes::Bytes;
use carbon_bulk::Failure;
use clickhouse::{Client, error::Error};
use percent_encoding::percent_decode_str;
use serde::de::DeserializeOwned;
use url::Url;

const TIMEOUT: Duration = Duration::from_secs(300);
const CHUNK_BYTES: usize = 1 << 20;
/// The server's errors that another try may not meet.
const PASSING: [&str; 10] = [
    "ABORTED",
    "DEADLOCK_AVOIDED",
    "MEMORY_LIMIT_EXCEEDED",
    "NETWORK_ERROR",
    "PART_IS_TEMPORARILY_LOCKED",
    "QUERY_WAS_CANCELLED",
    "SOCKET_TIMEOUT",
    "TIMEOUT_EXCEEDED",
    "TOO_MANY_PARTS",
    "TOO_MANY_SIMULTANEOUS_QUERIES",
];
/// Those that say that a table or its database is not there.
const ABSENT: [&str; 3] = ["UNKNOWN_TABLE", "UNKNOWN_DATABASE", "TABLE_IS_DROPPED"];

pub(crate) struct Server {
    client: Client,
    pub(crate) database: String,
    /// The URL without its login.
    shown: String,
}

impl Server {
    pub(crate) fn new(url: &str) -> Result<Self, Failure> {
        Self::parse(url).ok_or_else(|| {
            Failure::lasting(
                "ClickHouse is at clickhouse://[USER:PASSWORD@]HOST:HTTP_PORT/DATABASE[?secure=true], with special characters percent-encoded",
            )
        })
    }

    fn parse(url: &str) -> Option<Self> {
        let url = Url::parse(url)
            .ok()
            .filter(|it| it.scheme() == "clickhouse" && it.fragment().is_none())?;
        let (scheme, usual_port) = match url.query() {
            None | Some("secure=false") => ("http", 8123),
            Some("secure=true") => ("https", 8443),
            Some(_) => return None,
        };
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let database = match url.path().trim_matches('/') {
            "" => "default".into(),
            // Only a password that is cut in two would put these there.
            path if path.contains(['/', '@']) => return None,
            path => decoded(path),
        };
        let place = format!("{}:{}", url.host()?, url.port().unwrap_or(usual_port));
        let mut client = Client::default()
            .with_url(format!("{scheme}://{place}"))
            .with_setting("async_insert", "0")
            .with_setting("output_format_json_quote_64bit_integers", "0");
        if !url.username().is_empty() {
            client = client.with_user(decoded(url.username()));
        }
        if let Some(password) = url.password() {
            client = client.with_password(decoded(password));
        }
        Some(Self { client, shown: format!("clickhouse://{place}/{database}"), database })
    }

    /// The full name of one of the database's tables.
    pub(crate) fn table(&self, name: &str) -> String {
        format!("{}.{}", quoted(&self.database), quoted(name))
    }

    pub(crate) async fn execute(&self, sql: &str) -> Result<(), Failure> {
        in_time(self.client.query_raw(sql).execute()).await
    }

    /// Each row is an object, by column.
    pub(crate) async fn select<Row: DeserializeOwned>(
        &self,
        sql: &str,
    ) -> Result<Vec<Row>, Failure> {
        let lines = in_time(async {
            self.client.query_raw(sql).fetch_bytes("JSONEachRow")?.collect().await
        });
        let rows = serde_json::Deserializer::from_slice(&lines.await?)
            .into_iter()
            .collect::<Result<_, _>>();
        // An answer that is cut off ends in the server's error, or in nothing.
        rows.map_err(|error| Failure::Passing(format!("an answer is not whole: {error}")))
    }

    /// `sql` must name the format that `rows` are in.
    pub(crate) async fn insert(&self, sql: &str, mut rows: Bytes) -> Result<(), Failure> {
        let mut insert = self.client.insert_formatted_with(sql).buffered_with_capacity(CHUNK_BYTES);
        let send = async {
            while !rows.is_empty() {
                let taken = insert.write(&rows).await?;
                rows = rows.slice(taken..);
            }
            insert.end().await
        };
        in_time(send).await
    }
}

async fn in_time<T>(request: impl Future<Output = Result<T, Error>>) -> Result<T, Failure> {
    match tokio::time::timeout(TIMEOUT, request).await {
        Ok(Ok(answer)) => Ok(answer),
        Ok(Err(Error::BadResponse(text))) => {
            let is_passing = names_one_of(&text, &PASSING) || !text.contains("Code:");
            let cause = text.replace('\n', " ");
            Err(if is_passing { Failure::Passing(cause) } else { Failure::Lasting(cause) })
        }
        Ok(Err(error)) => {
            let causes =
                std::iter::successors(Some(&error as &dyn std::error::Error), |it| it.source());
            Err(Failure::Passing(causes.last().map(ToString::to_string).unwrap_or_default()))
        }
        Err(_) => Err(Failure::Passing(format!("the server did not answer within {TIMEOUT:?}"))),
    }
}

/// `None` if `outcome` failed for a table or a database that is not there.
pub(crate) fn if_present<T>(outcome: Result<T, Failure>) -> Result<Option<T>, Failure> {
    match outcome {
        Err(Failure::Lasting(cause)) if names_one_of(&cause, &ABSENT) => Ok(None),
        outcome => outcome.map(Some),
    }
}

fn names_one_of(message: &str, errors: &[&str]) -> bool {
    errors.iter().any(|error| message.contains(&format!("({error})")))
}

pub(crate) fn quoted(name: &str) -> String {
    format!("`{}`", name.replace('\\', "\\\\").replace('`', "\\`"))
}

pub(crate) fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\\', "\\\\").replace('\'', "\\'"))
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shown)
    }
}
