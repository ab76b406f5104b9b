//! What a client may take.

use std::time::Duration;

/// The most that a request's body, or a message on a socket, may have.
pub(crate) const MAX_REQUEST_BYTES: usize = 64 << 10;

/// What one request may take, and how many subscriptions there may be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The most rows of a page; 1,000 by default.
    pub page_size: usize,
    /// The most pages of a request; 20 by default.
    pub pages: usize,
    /// How deep a query may nest; 16 by default, which introspection needs.
    pub depth: usize,
    /// How long it may run, and a subscriber may leave a message unread; 10 s by default.
    pub time: Duration,
    /// The memory that its rows and its reply may take, in bytes; 128 MiB by default. A message of a
    /// subscription may take an eighth of that.
    pub memory: usize,
    /// The most subscriptions at once, and the most sockets; 256 by default.
    pub subscriptions: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            page_size: 1_000,
            pages: 20,
            depth: 16,
            time: Duration::from_secs(10),
            memory: 128 << 20,
            subscriptions: 256,
        }
    }
}

impl Limits {
    pub(crate) fn memory_of_a_message(&self) -> usize {
        self.memory / 8
    }
}
