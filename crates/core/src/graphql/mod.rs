//! Carbon 2.0.0's GraphQL scalars and server, for programs and published decoders that use them.
//!
//! New programs should use `carbon-graphql`, which serves the tables of `carbon-store` within limits.

pub mod primitives;
pub mod server;
