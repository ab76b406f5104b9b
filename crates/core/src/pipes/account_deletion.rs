//! Processing account closures.

use solana_pubkey::Pubkey;

use crate::{datasource::AccountDeletion, pipes::plain_pipe::plain_pipe};

plain_pipe!(
    AccountDeletionPipe,
    AccountDeletionPipes,
    AccountDeletion,
    /// The owners whose accounts a source must watch for this pipe, or `None` for all. Nothing is
    /// filtered by them, since a closed account no longer names its owner.
    fn watched_owners(&self) -> Option<Vec<Pubkey>> {
        None
    }
);
