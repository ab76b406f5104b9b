//! Processing block headers.

use crate::{datasource::BlockDetails, pipes::plain_pipe::plain_pipe};

plain_pipe!(BlockDetailsPipe, BlockDetailsPipes, BlockDetails);
