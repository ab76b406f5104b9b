//! How the node compresses its blocks.

use std::io::{self, Write};

use flate2::{Compression, write::GzEncoder};

/// Each is served under a path of its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Packing {
    None,
    Gzip,
    /// Or gzip, for a client that does not ask for it.
    Zstd,
}

impl Packing {
    pub(crate) const ALL: [Self; 3] = [Self::None, Self::Gzip, Self::Zstd];

    /// As HTTP names it.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::None => "identity",
            Self::Gzip => "gzip",
            Self::Zstd => "zstd",
        }
    }

    /// What a client is given, by its `Accept-Encoding`.
    pub(crate) fn for_client(self, accepted: &str) -> Self {
        match self {
            _ if accepted.contains(self.name()) => self,
            Self::Zstd => Self::Gzip.for_client(accepted),
            Self::Gzip | Self::None => Self::None,
        }
    }

    /// At each library's default level.
    pub(crate) fn pack(self, reply: Vec<u8>) -> io::Result<Vec<u8>> {
        match self {
            Self::None => Ok(reply),
            Self::Gzip => {
                let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
                gzip.write_all(&reply)?;
                gzip.finish()
            }
            Self::Zstd => zstd::encode_all(reply.as_slice(), zstd::DEFAULT_COMPRESSION_LEVEL),
        }
    }
}
