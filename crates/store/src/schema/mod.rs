//! Which tables and columns exist, and what they are named.

pub(crate) mod aids;
pub(crate) mod bind;
pub(crate) mod catalog;
pub(crate) mod format;
pub(crate) mod indexes;
pub(crate) mod lookups;
pub(crate) mod views;
