//! Where a file or a folder is.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use url::Url;

use crate::{Address, SourceError};

/// A path, or an HTTP URL. It shows without the parts of a URL that may hold a key.
#[derive(Clone)]
pub struct Location(Place);

#[derive(Clone)]
pub(super) enum Place {
    Path(PathBuf),
    Url { url: Url, shown: String },
}

impl Location {
    /// A URL if it has `://` in it, and otherwise a path.
    ///
    /// # Errors
    ///
    /// Fails on a URL that is not of HTTP, without quoting it.
    pub fn new(place: impl AsRef<Path>) -> Result<Self, SourceError> {
        let place = place.as_ref();
        let Some(url) = place.to_str().filter(|text| text.contains("://")) else {
            return Ok(Self(Place::Path(place.into())));
        };
        let address = Address::parse(url, ["http", "https"], std::iter::empty())?;
        Ok(Self(Place::Url { url: address.url().clone(), shown: address.to_string() }))
    }

    /// The location of `name` in this folder. A URL keeps its query.
    #[must_use]
    pub fn join(&self, name: &str) -> Self {
        Self(match &self.0 {
            Place::Path(folder) => Place::Path(folder.join(name)),
            Place::Url { url, shown } => {
                let mut joined = url.clone();
                joined.set_path(&format!("{}/{name}", url.path().trim_end_matches('/')));
                Place::Url { url: joined, shown: format!("{name} at {shown}") }
            }
        })
    }

    /// `None` for a URL.
    pub fn path(&self) -> Option<&Path> {
        if let Place::Path(path) = &self.0 { Some(path) } else { None }
    }

    pub(super) fn place(&self) -> &Place {
        &self.0
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Place::Path(path) => path.display().fmt(f),
            Place::Url { shown, .. } => f.write_str(shown),
        }
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
