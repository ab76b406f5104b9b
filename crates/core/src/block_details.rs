//! Processing block headers.

use crate::{datasource::BlockDetails, plain_pipe::plain_pipe};

plain_pipe!(BlockDetailsPipe, BlockDetailsPipes, BlockDetails);
