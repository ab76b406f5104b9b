//! Where a reply's bytes go, and how they become a value.

use serde::Deserialize;

use super::{Body, Buffers, Class, Failure, NodeError, body::Buffer};

/// How one kind of reply is kept and read. A function from bytes to a value is one.
pub(crate) trait Answer: Send + Sync + 'static {
    type Body: Body;
    type Value: Send + 'static;
    /// How many times the usual cap this reply may take.
    const ROOM: u64 = 1;
    /// How many times the usual timeout the node may take to start it.
    const PATIENCE: u32 = 1;

    fn body(&self, buffers: &Buffers) -> Self::Body;
    /// Runs off the async runtime. A failure here is retried like any other.
    fn read(&self, body: Self::Body) -> Result<Self::Value, Failure>;
}

impl<T: Send + 'static, F: Fn(&[u8]) -> Result<T, Failure> + Send + Sync + 'static> Answer for F {
    type Body = Buffer;
    type Value = T;

    fn body(&self, buffers: &Buffers) -> Buffer {
        buffers.take()
    }

    fn read(&self, body: Buffer) -> Result<T, Failure> {
        self(body.bytes())
    }
}

/// A JSON-RPC reply.
#[derive(Deserialize)]
pub(crate) struct Envelope<T> {
    result: Option<T>,
    error: Option<NodeError>,
}

impl<T> Envelope<T> {
    /// Nodes answer `null` when a read failed, so it is retried.
    pub(crate) fn open(parsed: serde_json::Result<Self>) -> Result<T, Failure> {
        Self::open_nullable(parsed)?
            .ok_or_else(|| Failure::new(Class::Passing, "the result is null"))
    }

    pub(super) fn open_nullable(parsed: serde_json::Result<Self>) -> Result<Option<T>, Failure> {
        match parsed.map_err(|error| Failure::of_json(&error))? {
            Self { error: Some(error), .. } => Err(error.into()),
            Self { result, .. } => Ok(result),
        }
    }
}
