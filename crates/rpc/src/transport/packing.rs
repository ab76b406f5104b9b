//! Compressed replies. They are received whole, and inflated off the async runtime.

use std::io::{self, BufRead, Read};

use flate2::bufread::GzDecoder;
use reqwest::header::{CONTENT_ENCODING, HeaderMap, HeaderValue};

use super::{Body, Class, Failure};

/// zstd inflates in half the time, but few nodes offer it.
pub(super) const ACCEPTED: HeaderValue = HeaderValue::from_static("gzip, zstd");

/// How a reply is compressed.
#[derive(Clone, Copy)]
pub(super) enum Packing {
    Gzip,
    Zstd,
}

impl Packing {
    /// `None` if the reply with these `headers` is plain.
    pub(super) fn of(headers: &HeaderMap) -> Option<Self> {
        match headers.get(CONTENT_ENCODING)?.as_bytes() {
            b"gzip" => Some(Self::Gzip),
            b"zstd" => Some(Self::Zstd),
            _ => None,
        }
    }

    pub(super) fn inflater<'a>(self, packed: impl BufRead + 'a) -> io::Result<Box<dyn Read + 'a>> {
        Ok(match self {
            Self::Gzip => Box::new(GzDecoder::new(packed)),
            Self::Zstd => Box::new(zstd::Decoder::with_buffer(packed)?),
        })
    }

    pub(super) fn inflate(
        self,
        mut packed: impl Body,
        plain: &mut impl Body,
        max_bytes: u64,
    ) -> Result<(), Failure> {
        let mut inflate = || {
            let inflater = self.inflater(packed.contents()?)?;
            plain.fill_from(inflater.take(max_bytes.saturating_add(1)))
        };
        match inflate() {
            Ok(bytes) if bytes > max_bytes => Err(Failure::of_size(max_bytes)),
            Ok(_) => Ok(()),
            Err(error) => {
                Err(Failure::new(Class::Passing, format!("cannot inflate the reply: {error}")))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use flate2::{Compression, read::GzEncoder};

    use super::*;
    use crate::transport::Buffers;

    const TEXT: &[u8] = b"a reply that is packed, and then cut short";

    fn packed(packing: Packing) -> Vec<u8> {
        let mut bytes = Vec::new();
        match packing {
            Packing::Gzip => GzEncoder::new(TEXT, Compression::fast()).read_to_end(&mut bytes),
            Packing::Zstd => {
                zstd::stream::read::Encoder::new(TEXT, 1).unwrap().read_to_end(&mut bytes)
            }
        }
        .unwrap();
        bytes
    }

    #[test]
    fn a_cut_reply_is_asked_for_again_and_leaves_nothing_in_its_buffer() {
        let buffers = Buffers::default();
        for packing in [Packing::Gzip, Packing::Zstd] {
            let inflate = |bytes: &[u8]| {
                let mut body = buffers.take();
                body.write_all(bytes).unwrap();
                let mut plain = buffers.take();
                packing.inflate(body, &mut plain, 1_000).map(|()| plain.bytes().to_vec())
            };
            let whole = packed(packing);
            for end in 1..whole.len() {
                assert_eq!(inflate(&whole[..end]).unwrap_err().class, Class::Passing);
            }
            assert_eq!(inflate(&whole).unwrap(), TEXT);
        }
    }
}
