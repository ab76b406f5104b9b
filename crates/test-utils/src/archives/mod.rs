//! Old Faithful's epoch files and validators' snapshots, written by a test and served on loopback.

mod car;
mod epochs;
mod server;
mod snapshot;

pub use self::{
    car::CarWriter,
    epochs::EpochWriter,
    server::{FileFault, FileServer},
    snapshot::{Compression, TestSnapshot},
};
