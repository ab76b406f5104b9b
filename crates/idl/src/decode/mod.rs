//! Decoding at run time, and saying how well the bytes fit.

mod accounts;
mod decoded;
mod line;
mod reader;
mod reading_digest;
mod records;
mod version;

use std::{
    collections::{BTreeMap, HashSet},
    sync::{Arc, Mutex},
};

use carbon_core::{
    account::{AccountDecoder, DecodedAccount},
    instruction::InstructionDecoder,
    interest::{Interest, Wanted},
};
use sha2::{Digest, Sha256};
use solana_account::Account;
use solana_instruction::Instruction;
use solana_pubkey::Pubkey;

use self::version::Version;
pub use self::{
    decoded::{Decoded, Fit, KnownLayout, Reason, Undecoded},
    line::Line,
    records::{Content, Origin, Raw, Record},
};
use crate::{
    IdlError, Overrides,
    model::{CPI_EVENT_TAG, Kind, Program},
};

/// Sources leave its calls out unless they are asked for.
const VOTE_PROGRAM: Pubkey = Pubkey::from_str_const("Vote111111111111111111111111111111111111111");

/// Decodes the instructions, events and accounts of any number of programs, each in any number of
/// versions.
///
/// As a [`RecordDecoder`](carbon_core::record::RecordDecoder) it reads calls and log events in
/// execution order. It is also an instruction and an account decoder; those see no slot, so they
/// use the versions of the newest slot range.
#[derive(Debug, Clone, Default)]
pub struct Decoder {
    /// Each program's versions, oldest first.
    programs: BTreeMap<Pubkey, Vec<Version>>,
    layout_count: usize,
    strictness: Strictness,
    warned: Arc<Mutex<HashSet<records::Trouble>>>,
}

/// Whether a short fit counts as decoded.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Strictness {
    /// It does, with nulls for what is missing.
    #[default]
    Lenient,
    /// It is undecoded, as `short_data` or `few_accounts`.
    Strict,
}

impl Decoder {
    /// A decoder of no program.
    pub fn new() -> Self {
        Self::default()
    }

    /// A decoder of the IDLs that a generated crate embeds, oldest first.
    ///
    /// # Errors
    ///
    /// As [`Program::from_json`], [`Program::add_event`] and [`Overrides::apply`].
    pub fn of_versions(
        address: Pubkey,
        idls: &[&str],
        event_hints: &[&str],
        overrides: &str,
    ) -> Result<Self, IdlError> {
        Self::of_corrected_versions(address, idls, event_hints, &[overrides])
    }

    /// As [`of_versions`](Self::of_versions), with any number of overrides files applied in turn.
    ///
    /// # Errors
    ///
    /// As that.
    pub fn of_corrected_versions(
        address: Pubkey,
        idls: &[&str],
        event_hints: &[&str],
        overrides: &[&str],
    ) -> Result<Self, IdlError> {
        let mut versions =
            idls.iter().map(|json| Program::from_json(json)).collect::<Result<Vec<_>, _>>()?;
        if let Some(newest) = versions.last_mut() {
            event_hints.iter().try_for_each(|name| newest.add_event(name))?;
        }
        for text in overrides {
            Overrides::from_toml(text)?.apply(&mut versions)?;
        }
        Ok(versions.into_iter().fold(Self::new(), |all, one| all.with_program(address, one)))
    }

    /// Adds a version of the program at `address`. Add the oldest first.
    ///
    /// Among versions of the same slots the best fit wins: an exact one, then one whose
    /// well-known accounts are in their places, then the newest.
    #[must_use]
    pub fn with_program(self, address: Pubkey, program: Program) -> Self {
        self.with_program_from(address, program, 0)
    }

    /// Adds a version that holds from `first_slot` until the next version's first slot.
    #[must_use]
    pub fn with_program_from(mut self, address: Pubkey, program: Program, first_slot: u64) -> Self {
        let first_id = self.layout_count;
        self.layout_count += program.layouts.len();
        let versions = self.programs.entry(address).or_default();
        versions.push(Version::new(address, program, first_slot, first_id));
        versions.sort_by_key(|version| version.first_slot);
        self
    }

    /// Sets whether a short fit counts as decoded.
    #[must_use]
    pub fn with_strictness(self, strictness: Strictness) -> Self {
        Self { strictness, ..self }
    }

    /// The programs' addresses.
    pub fn programs(&self) -> impl Iterator<Item = &Pubkey> {
        self.programs.keys()
    }

    /// A decoder of `program` alone, whose layouts keep their ids.
    #[must_use]
    pub fn only(&self, program: &Pubkey) -> Self {
        let own = self.programs.get_key_value(program);
        Self {
            programs: own.map(|(&key, versions)| (key, versions.clone())).into_iter().collect(),
            layout_count: self.layout_count,
            strictness: self.strictness,
            warned: Arc::clone(&self.warned),
        }
    }

    /// A hash of the IDLs, overrides, slot ranges and strictness. It may change between releases.
    pub fn digest(&self) -> String {
        let mut hash = Sha256::new_with_prefix(format!("{:?}", self.strictness));
        for version in self.programs.values().flatten() {
            let layouts =
                version.layouts.iter().map(|it| (it.program, &it.program_name, &it.layout));
            hash.update(format!(
                "{:?}",
                (version.first_slot, Vec::from_iter(layouts), &version.types)
            ));
        }
        hex::encode(&hash.finalize()[..8])
    }

    /// Every layout of every version, by program and oldest version first.
    pub fn layouts(&self) -> impl DoubleEndedIterator<Item = &Arc<KnownLayout>> {
        self.programs.values().flatten().flat_map(|version| &version.layouts)
    }

    /// Decodes an instruction of `slot`. `None` if the program is not one of this decoder's.
    pub fn instruction(
        &self,
        program: &Pubkey,
        slot: u64,
        data: &[u8],
        accounts: &[Pubkey],
    ) -> Option<Result<Decoded, Undecoded>> {
        self.decode(Kind::Instruction, program, slot, data, accounts)
    }

    /// Decodes an event's discriminator and body. `None` if the program is not this decoder's.
    pub fn event(
        &self,
        program: &Pubkey,
        slot: u64,
        data: &[u8],
    ) -> Option<Result<Decoded, Undecoded>> {
        self.decode(Kind::Event, program, slot, data, &[])
    }

    /// Decodes an account's data. `None` if the owner is not one of this decoder's programs.
    pub fn account(
        &self,
        owner: &Pubkey,
        slot: u64,
        data: &[u8],
    ) -> Option<Result<Decoded, Undecoded>> {
        self.decode(Kind::Account, owner, slot, data, &[])
    }

    fn decode(
        &self,
        kind: Kind,
        program: &Pubkey,
        slot: u64,
        data: &[u8],
        accounts: &[Pubkey],
    ) -> Option<Result<Decoded, Undecoded>> {
        let versions = self.programs.get(program)?;
        let begun = &versions[..versions.partition_point(|version| version.first_slot <= slot)];
        let current =
            begun.chunk_by(|a, b| a.first_slot == b.first_slot).next_back().unwrap_or(&[]);
        let readings = current.iter().map(|version| version.decode(kind, data, accounts));
        // Of equals, `max_by_key` keeps the last, which is the newest.
        let best = readings.max_by_key(|reading| match reading {
            Ok(decoded) => (2, decoded.fit() == Fit::Exact, decoded.landmarks_agree()),
            Err(undecoded) => (u8::from(undecoded.name.is_some()), false, false),
        });
        let best = best.unwrap_or(Err(Undecoded::UNKNOWN));
        Some(match self.strictness {
            Strictness::Lenient => best,
            Strictness::Strict => best.and_then(Decoded::refuse_short),
        })
    }

    fn has_events(&self, program: &Pubkey) -> bool {
        let versions = self.programs.get(program).into_iter().flatten();
        versions.flat_map(|version| &version.layouts).any(|layout| layout.kind == Kind::Event)
    }

    /// The event in the `data` of a call that `program` made to itself, if there is one.
    fn event_in<'a>(&self, program: &Pubkey, data: &'a [u8]) -> Option<&'a [u8]> {
        data.strip_prefix(&CPI_EVENT_TAG).or_else(|| {
            let mut envelopes = self.programs.get(program)?.iter().flat_map(|it| &it.envelopes);
            envelopes.any(|envelope| data.starts_with(envelope)).then_some(data)
        })
    }

    fn declared_interest(&self) -> Interest {
        let programs = self.programs.keys().copied();
        let interest = Interest::all().with_programs(programs.clone()).with_owners(programs);
        if self.programs.contains_key(&VOTE_PROGRAM) {
            return interest.with_votes(Wanted::Yes);
        }
        interest
    }
}

impl InstructionDecoder<'_> for Decoder {
    type InstructionType = Decoded;

    fn decode_instruction(&self, instruction: &Instruction) -> Option<Decoded> {
        let Instruction { program_id, accounts, data } = instruction;
        let event = self.event_in(program_id, data);
        event.and_then(|event| self.event(program_id, u64::MAX, event)?.ok()).or_else(|| {
            let accounts: Vec<_> = accounts.iter().map(|account| account.pubkey).collect();
            self.instruction(program_id, u64::MAX, data, &accounts)?.ok()
        })
    }

    fn interest(&self) -> Option<Interest> {
        Some(self.declared_interest())
    }
}

impl AccountDecoder<'_> for Decoder {
    type AccountType = Result<Decoded, Undecoded>;

    fn decode_account(&self, account: &Account) -> Option<DecodedAccount<Self::AccountType>> {
        Some(DecodedAccount::new(account, self.account(&account.owner, u64::MAX, &account.data)?))
    }

    fn interest(&self) -> Option<Interest> {
        Some(self.declared_interest())
    }
}
