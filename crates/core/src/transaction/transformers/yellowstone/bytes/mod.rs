//! From protobuf's bytes straight to updates, with no generated message in between.
//!
//! The results are those of the [parent module](super)'s conversions, for half the work: a key is no
//! vector of its own, and each list is allocated once. The numbers of the fields are those of
//! Yellowstone's `geyser.proto` and `solana-storage.proto`.

mod fields;
mod meta;
mod transaction;

use self::fields::Fields;
pub use self::meta::{read_loaded_keys, read_meta};
use super::{ConversionError, need, sized};
use crate::datasource::TransactionUpdate;

type ReadResult<T> = Result<T, ReadError>;

/// Why some bytes could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// They are damaged.
    #[error("this is not protobuf: {0}")]
    NotProtobuf(&'static str),
    /// They are a message that lacks a part, or has a value that does not fit.
    #[error(transparent)]
    Malformed(Box<ConversionError>),
}

impl From<ConversionError> for ReadError {
    fn from(error: ConversionError) -> Self {
        Self::Malformed(error.into())
    }
}

/// A stream's transaction, of which only the slot has been read.
#[derive(Debug)]
pub struct UnreadTransaction<'a> {
    /// The slot that it ran in.
    pub slot: u64,
    /// A `SubscribeUpdateTransactionInfo`.
    info: &'a [u8],
}

impl<'a> UnreadTransaction<'a> {
    /// The transaction in the bytes of a `SubscribeUpdate`. `None` if it is another kind of update.
    ///
    /// # Errors
    ///
    /// Fails if they are not protobuf.
    pub fn in_update(update: &'a [u8]) -> Result<Option<Self>, ReadError> {
        const TRANSACTION: u64 = 4;
        let mut fields = Fields::of(update);
        while let Some(field) = fields.next()? {
            if field.number == TRANSACTION {
                return Self::outline(field.message()?).map(Some);
            }
        }
        Ok(None)
    }

    fn outline(mut fields: Fields<'a>) -> ReadResult<Self> {
        let mut transaction = Self { slot: 0, info: &[] };
        while let Some(field) = fields.next()? {
            match field.number {
                1 => transaction.info = field.bytes()?,
                2 => transaction.slot = field.u64()?,
                _ => {}
            }
        }
        Ok(transaction)
    }

    /// What [`transaction_update`](super::transaction_update) makes of it.
    ///
    /// # Errors
    ///
    /// Fails on damaged bytes, a missing part, or a value that does not fit.
    pub fn read(&self) -> Result<TransactionUpdate, ReadError> {
        let mut signature: &[u8] = &[];
        let mut is_vote = false;
        let mut signed = None;
        let mut meta = None;
        let mut index = 0;
        let mut fields = Fields::of(self.info);
        while let Some(field) = fields.next()? {
            match field.number {
                1 => signature = field.bytes()?,
                2 => is_vote = field.bool()?,
                3 => signed = Some(field.message()?),
                4 => meta = Some(field.bytes()?),
                5 => index = field.u64()?,
                _ => {}
            }
        }
        Ok(TransactionUpdate {
            signature: sized::<64, _>("signature", signature)?,
            transaction: transaction::read(need("transaction", signed)?)?,
            meta: read_meta(need("meta", meta)?, self.slot)?,
            is_vote,
            slot: self.slot,
            index: Some(index),
            block_time: None,
            block_hash: None,
        })
    }
}
