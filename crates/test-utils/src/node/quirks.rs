//! The lasting habits in which real servers differ from the ideal one.

use serde_json::{Value, json};
use solana_hash::Hash;

/// A habit of some real server. Those that affect only some blocks affect every fifth slot's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Quirk {
    /// Some blocks have zeros for their parent's hash, as in the early archives.
    ZeroParentHashes,
    /// Some blocks name no parent's hash, as Old Faithful's first of each epoch did.
    MissingParentHashes,
    /// `getBlocks` answers `null`, as Old Faithful does without its index of blocks.
    NullListings,
    /// A page of signatures has its older half first, as Old Faithful shuffles epochs.
    ShuffledSignatures,
    /// A listing includes its `until`, as Old Faithful's does.
    InclusiveUntil,
    /// The newest block is not in the index of addresses until `getBlock` has twice said so, as on a
    /// node that is busy.
    LateAddressIndex,
    /// All but the newest block is in long-term storage, which does not index the System program.
    Archive,
    /// At `confirmed`, `getBlock` still gives blocks that lost, as a node that lags does.
    LostBlocksWhenConfirmed,
    /// `getProgramAccounts` is refused in favor of its paged form, as Helius does for a large program.
    TooManyAccounts,
    /// `getProgramAccounts` gives one account and a `pageKey`, as Alchemy's pages are.
    PagedAccounts,
    /// Some blocks' headers are streamed before their last transaction, as by Richat, and by
    /// Yellowstone up to 13.1.
    EarlyHeaders,
    /// A header is streamed before its `blocks` message, as by the same two.
    HeadersBeforeBlocks,
    /// The stream has no headers, `blocks` messages or slots.
    NoHeaders,
    /// Every streamed transaction has the index 0.
    EqualIndexes,
    /// A block's account writes are streamed newest first.
    ReversedWrites,
    /// A `blocks` filter is refused.
    NoBlocksFilter,
    /// A replay is accepted, but the stream starts in the middle of the next block.
    UnservedReplay,
    /// A replay is refused as an invalid argument if it starts at a slot with no block or has a
    /// `blocks` filter, as by Richat.
    ExactReplay,
    /// A replay that is out of range is refused as an internal error, as by Yellowstone up to 12.2.
    InternalReplayError,
}

impl Quirk {
    /// Those of Old Faithful's RPC server.
    pub const OLD_FAITHFUL: &[Self] = &[
        Self::MissingParentHashes,
        Self::NullListings,
        Self::ShuffledSignatures,
        Self::InclusiveUntil,
    ];
    /// Those of a provider with long-term storage.
    pub const ARCHIVE: &[Self] = &[Self::ZeroParentHashes, Self::Archive, Self::TooManyAccounts];
    /// Those of Richat.
    pub const RICHAT: &[Self] = &[Self::EarlyHeaders, Self::HeadersBeforeBlocks, Self::ExactReplay];
    /// Those of Yellowstone up to 12.2.
    pub const OLD_YELLOWSTONE: &[Self] =
        &[Self::EarlyHeaders, Self::HeadersBeforeBlocks, Self::InternalReplayError];
}

#[derive(Debug, Clone, Default)]
pub(super) struct Quirks(Vec<Quirk>);

impl Quirks {
    pub(super) fn new(quirks: &[Quirk]) -> Self {
        Self(quirks.into())
    }

    pub(super) fn has(&self, quirk: Quirk) -> bool {
        self.0.contains(&quirk)
    }

    pub(super) fn affects(&self, quirk: Quirk, slot: u64) -> bool {
        self.has(quirk) && slot.is_multiple_of(5)
    }

    /// Turns the ideal result of `method` into this node's.
    pub(super) fn distort(&self, method: &str, params: &Value, result: &mut Value) {
        let slot = params[0].as_u64().unwrap_or(0);
        match (method, &mut *result) {
            ("getBlock", Value::Object(block)) if self.affects(Quirk::ZeroParentHashes, slot) => {
                block["previousBlockhash"] = Hash::default().to_string().into();
            }
            ("getBlock", Value::Object(block))
                if self.affects(Quirk::MissingParentHashes, slot) =>
            {
                block.remove("previousBlockhash");
            }
            ("getBlocks", _) if self.has(Quirk::NullListings) => *result = Value::Null,
            ("getSignaturesForAddress", Value::Array(page))
                if self.has(Quirk::ShuffledSignatures) =>
            {
                let middle = page.get(page.len() / 2).map(|listed| listed["slot"].clone());
                let older_half =
                    page.iter().position(|listed| Some(&listed["slot"]) == middle.as_ref());
                page.rotate_left(older_half.unwrap_or(0));
            }
            ("getProgramAccounts", Value::Object(reply)) if self.has(Quirk::PagedAccounts) => {
                reply["value"] = json!([reply["value"][0]]);
                reply.insert("pageKey".into(), "more".into());
            }
            _ => {}
        }
    }
}
