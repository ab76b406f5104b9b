//! What a database holds: pipelines' cursors, and indexers' coverage and claims.

pub(crate) mod claims;
pub(crate) mod coverage;
pub(crate) mod cursors;
pub(crate) mod dropped;
pub(crate) mod from_format_1;
pub(crate) mod labels;
pub(crate) mod shards;
