//! Query strings: those that arrive, and those of links.

use std::fmt;

use serde::Deserialize;
use url::form_urlencoded::Serializer;

/// Names with their values, in order. A form sends its empty fields too, which count as absent.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(transparent)]
pub(crate) struct Parameters(Vec<(String, String)>);

/// The address of a view, relative to any other.
#[derive(Debug, Clone)]
pub(super) struct Link(Parameters);

/// The parameter of this name is not a whole number.
pub(super) struct NotANumber(pub(super) &'static str);

impl Parameters {
    pub(super) fn has(&self, name: &str) -> bool {
        self.all(name).next().is_some()
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.all(name).find(|value| !value.is_empty())
    }

    pub(super) fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub(super) fn number(&self, name: &'static str) -> Result<Option<u64>, NotANumber> {
        let number = self.get(name).map(str::parse).transpose();
        number.map_err(|_| NotANumber(name))
    }

    /// A link to the view that these are of.
    pub(super) fn link(&self) -> Link {
        Link(self.clone())
    }
}

impl Link {
    pub(super) fn to(name: &str, value: impl ToString) -> Self {
        Self(Parameters::default()).and(name, value)
    }

    /// Adds a parameter, beside any of that name.
    pub(super) fn and(mut self, name: &str, value: impl ToString) -> Self {
        self.0.0.push((name.to_owned(), value.to_string()));
        self
    }

    /// Sets a parameter, in place of any of that name.
    pub(super) fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.0.0.retain(|(key, _)| key != name);
        self.and(name, value)
    }

    /// Adds a filter to the link of a table.
    pub(super) fn filter(self, column: &str, test: &str, value: impl ToString) -> Self {
        self.and("column", column).and("test", test).and("value", value)
    }
}

impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "?{}", Serializer::new(String::new()).extend_pairs(&self.0.0).finish())
    }
}
