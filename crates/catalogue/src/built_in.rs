//! One built-in program.

use std::fmt;

use carbon_idl::{Decoder, Overrides, model::Program};
use solana_pubkey::Pubkey;

use crate::swaps::{self, SwapLayout};

/// What the catalogue's own tests guard.
const IS_SOUND: &str = "every file of the catalogue is valid";

/// A program that is built in. Its layouts are parsed only when they are asked for.
#[non_exhaustive]
pub struct BuiltIn {
    /// Its short name, which its tables' names start with.
    pub name: &'static str,
    /// Its address on mainnet.
    pub address: Pubkey,
    /// What it is for, in a word: `dex`, `lending`, `oracle` and so on.
    pub kind: &'static str,
    /// Its IDLs, oldest first.
    pub versions: &'static [Version],
    /// The corrections to them, as an overrides file.
    pub overrides: Option<&'static str>,
    pub(crate) swaps: Option<&'static str>,
}

/// One IDL of a built-in program.
#[non_exhaustive]
pub struct Version {
    /// The repository or package that its facts came from.
    pub origin: &'static str,
    /// The licence of that, as an SPDX expression.
    pub licence: &'static str,
    /// Its layouts, uncorrected, for [`Program::from_json`].
    pub json: &'static str,
}

impl BuiltIn {
    /// Its versions with their corrections, oldest first.
    pub fn load(&self) -> Vec<Program> {
        let versions = self.versions.iter().map(|it| Program::from_json(it.json).expect(IS_SOUND));
        let mut versions = Vec::from_iter(versions);
        if let Some(text) = self.overrides {
            Overrides::from_toml(text).and_then(|it| it.apply(&mut versions)).expect(IS_SOUND);
        }
        versions
    }

    /// A decoder of all its versions.
    pub fn decoder(&self) -> Decoder {
        self.add_to(Decoder::new())
    }

    /// `decoder`, with all its versions. One that is added later wins where both fit.
    pub fn add_to(&self, mut decoder: Decoder) -> Decoder {
        for version in self.load() {
            decoder = decoder.with_program(self.address, version);
        }
        decoder
    }

    /// Which of its instructions are swaps. `None` if that is not known, and empty if it is known to
    /// have none.
    pub fn swap_layouts(&self) -> Option<Vec<SwapLayout>> {
        self.swaps.map(|text| swaps::parse(text).expect(IS_SOUND))
    }

    /// Whether its calls are the validators' votes, which outnumber all others.
    pub fn is_votes(&self) -> bool {
        self.kind == "votes"
    }
}

impl fmt::Debug for BuiltIn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.name, self.address)
    }
}
