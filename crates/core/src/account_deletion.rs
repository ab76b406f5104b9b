//! Processing account closures.

use crate::{datasource::AccountDeletion, plain_pipe::plain_pipe};

plain_pipe!(AccountDeletionPipe, AccountDeletionPipes, AccountDeletion);
