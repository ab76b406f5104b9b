//! Which of the server's errors are worth another try.

use std::{
    error::Error as _,
    io::{self, ErrorKind},
};

use tokio_postgres::error::{DbError, Severity, SqlState};

use crate::error::Cause;

/// The starts of the codes that say so.
const PASSING: [&str; 8] = [
    "08",    // a lost connection
    "40",    // a deadlock
    "53300", // too many connections
    "57P",   // a restart
    "25006", // a failover, which left this server read-only
    "25P03", // a transaction that was idle for too long
    "26000", // behind a pooler, a prepared statement that is on another connection
    "42P05", // or one that another client left
];

impl From<tokio_postgres::Error> for Cause {
    fn from(error: tokio_postgres::Error) -> Self {
        if let Some(answer) = error.as_db_error() {
            let text = match answer.hint() {
                Some(hint) => format!("{} ({hint})", answer.message()),
                None => answer.message().to_owned(),
            };
            return if is_passing(answer) { Self::Passing(text) } else { Self::Refused(text) };
        }
        let text =
            error.source().map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}"));
        let of_the_socket = error.source().and_then(|it| it.downcast_ref::<io::Error>());
        let is_passing = of_the_socket.is_some_and(|it| {
            !matches!(it.kind(), ErrorKind::InvalidData | ErrorKind::InvalidInput)
        });
        if error.is_closed() || is_passing { Self::Passing(text) } else { Self::Refused(text) }
    }
}

fn is_passing(error: &DbError) -> bool {
    // PgBouncer gives this code to all of its own errors, such as a server that has gone.
    if *error.code() == SqlState::PROTOCOL_VIOLATION {
        return error.parsed_severity() == Some(Severity::Fatal) || error.severity() == "FATAL";
    }
    PASSING.iter().any(|start| error.code().code().starts_with(start))
}

/// Whether a row has the key of another, rather than its value in an index that the user added.
pub(super) fn is_a_repeated_key(error: &tokio_postgres::Error) -> bool {
    error.as_db_error().is_some_and(|error| {
        *error.code() == SqlState::UNIQUE_VIOLATION
            && error.constraint().is_some_and(|name| name.contains("_pkey"))
    })
}
