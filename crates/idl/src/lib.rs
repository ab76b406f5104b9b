//! Reads a Solana program's IDL into one [`model`], and decodes instructions, events and accounts
//! with it at run time.
//!
//! ```
//! use carbon_idl::{Decoder, Fit, model::Program};
//!
//! let program = Program::from_json(r#"{
//!     "address": "Dex1111111111111111111111111111111111111111",
//!     "metadata": { "name": "dex", "spec": "0.1.0" },
//!     "instructions": [{ "name": "swap", "discriminator": [7], "accounts": [], "args": [
//!         { "name": "amount", "type": "u16" }, { "name": "fee_tier", "type": "u8" }
//!     ] }]
//! }"#)?;
//! let address = program.address.expect("the IDL names one");
//! let decoder = Decoder::new().with_program(address, program);
//!
//! // A call from before `fee_tier` existed.
//! let swap = decoder.instruction(&address, 0, &[7, 44, 1], &[]).expect("a known program")?;
//! assert_eq!(swap.fit(), Fit::Short);
//! assert_eq!(serde_json::to_string(&swap.data())?, r#"{"amount":300,"fee_tier":null}"#);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod compact;
mod decode;
mod diff;
mod history;
mod load;
pub mod model;
mod older_shape;
mod overrides;
mod spec;
mod value;

pub use self::{
    decode::{
        Content, Decoded, Decoder, Fit, KnownLayout, Line, Origin, Raw, Reason, Record, Strictness,
        Undecoded,
    },
    diff::{Change, Effect, diff},
    history::{History, merge},
    load::{IdlError, MAX_IDL_BYTES, MAX_TYPE_DEPTH, read_text},
    overrides::Overrides,
    spec::IdlSpec,
    value::Value,
};
