//! Solana's JSON-RPC, as Carbon's sources read it.

pub mod reader;
