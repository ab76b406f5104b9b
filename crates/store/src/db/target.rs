//! Where a database is, and how that is shown.

use std::{fmt, path::PathBuf};

#[cfg(feature = "postgres")]
use super::postgres::Postgres;
#[cfg(feature = "sqlite")]
use super::sqlite::Sqlite;
use super::{Access, Db, Patience};
use crate::error::{Cause, StoreError};

/// A SQLite file, or a PostgreSQL URL. It never shows a password.
#[derive(Clone)]
pub(crate) struct Target(pub(crate) PathBuf);

impl Target {
    fn url(&self) -> Option<&str> {
        // Anything that is meant for a server must not become a file's name.
        let signs = ["://", "password=", "host=", "dbname="];
        let is_meant = |text: &&str| {
            ["postgres:", "postgresql:"].iter().any(|it| text.starts_with(it))
                || signs.iter().any(|it| text.contains(it))
                || starts_with_a_login(text)
        };
        self.0.to_str().filter(is_meant)
    }

    pub(crate) fn connect(&self, access: Access, patience: Patience) -> Result<Box<dyn Db>, Cause> {
        let refused = |text: &str| Err(Cause::Refused(text.into()));
        match self.url() {
            Some(url) if !url.starts_with("postgres://") && !url.starts_with("postgresql://") => {
                refused("a database is a SQLite file or a postgres:// URL")
            }
            #[cfg(feature = "postgres")]
            Some(url) => Ok(Box::new(Postgres::connect(url, patience)?)),
            #[cfg(feature = "sqlite")]
            None => Ok(Box::new(Sqlite::connect(&self.0, access, patience)?)),
            #[cfg(not(all(feature = "sqlite", feature = "postgres")))]
            _ => refused(
                "this kind of database needs its feature of carbon-store: `sqlite` or `postgres`",
            ),
        }
    }

    pub(crate) fn failure(&self, cause: Cause) -> StoreError {
        StoreError { database: self.to_string(), cause }
    }
}

/// As in `user:password@host/database`.
fn starts_with_a_login(text: &str) -> bool {
    let Some((user, rest)) = text.split_once(':') else { return false };
    let is_a_drive = user.len() == 1 && rest.starts_with(['/', '\\']);
    !user.contains('/') && !is_a_drive && rest.contains('@')
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(url) = self.url() else { return self.0.display().fmt(f) };
        let Some((scheme, rest)) = url.split_once("://").filter(|it| !it.0.contains('=')) else {
            return f.write_str("the database");
        };
        // Either side of the host may hold a password, and an unescaped one any character.
        match rest.split('?').next().and_then(|it| it.rsplit('@').next()) {
            Some(place) if !rest.split_once('?').is_some_and(|it| it.1.contains('@')) => {
                write!(f, "{scheme}://{place}")
            }
            _ => write!(f, "{scheme}://…"),
        }
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
