//! The programs that Carbon reads with no IDL file: each with its address, its versions, its
//! corrections and its swaps.
//!
//! ```
//! let token = carbon_catalogue::program("token-program")?;
//! let transfer = [&[3], &700_u64.to_le_bytes()[..]].concat();
//! let decoded = token.decoder().instruction(&token.address, 0, &transfer, &[]).expect("its own")?;
//! assert_eq!(serde_json::to_string(&decoded.data())?, r#"{"amount":"700"}"#);
//!
//! let typo = carbon_catalogue::program("pumpfn").unwrap_err();
//! assert!(typo.to_string().contains("did you mean pumpfun?"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! `ProgramDataset::built_in` in `carbon-datasets` makes tables of one. `docs/catalogue.md` says how
//! to add a program.

mod built_in;
mod look_up;
mod swaps;

pub use self::{
    built_in::{BuiltIn, Version},
    look_up::{UnknownProgram, at, program, programs},
    swaps::{CurveAccounts, SwapLayout, SwapShape},
};
