//! Many pipelines on one paid stream: a [`Publisher`] writes linked blocks to NATS JetStream, and
//! any number of [`NatsBlocks`] read them, each from its own checkpoint.

mod contents;
mod part;
mod publisher;
mod seek;
mod source;

pub use carbon_nats::Nats;

pub use self::{publisher::Publisher, source::NatsBlocks};

/// The kind of the stream, and the end of its one subject.
const STREAM: &str = "blocks";
