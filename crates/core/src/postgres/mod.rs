//! Carbon 2.0.0's rows in PostgreSQL, for programs and published decoders that use them.
//!
//! The tables are Carbon's, and so are their limits: some calls share a key, and nothing records
//! where a run stopped. `docs/migration.md` lists them. New programs should use `carbon-store`.

pub mod metadata;
mod newest_slots;
pub mod operations;
pub mod primitives;
pub mod processors;
pub mod rows;
mod shared_keys;
