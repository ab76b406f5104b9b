//! Giving a call's accounts their roles, and none where that would be a guess.

use solana_pubkey::Pubkey;

use super::KnownLayout;
use crate::model::{Layout, Presence, spelling_free};

const TOKEN: Pubkey = Pubkey::from_str_const("TokenkegQfeZyiNwAJbNbGKPFXCWuBvf9Ss623VQ5DA");
const TOKEN_2022: Pubkey = Pubkey::from_str_const("TokenzQdBNbLqP5VEhdkAS6EPFLC1PHnBqCXEpPxuEb");
const ASSOCIATED_TOKEN: Pubkey =
    Pubkey::from_str_const("ATokenGPvbdGVxr1b2hvZbsiqW5xWH25efTNsLJA8knL");
const RENT: Pubkey = Pubkey::from_str_const("SysvarRent111111111111111111111111111111111");
const CLOCK: Pubkey = Pubkey::from_str_const("SysvarC1ock11111111111111111111111111111111");

/// A call's accounts, by role.
pub(super) struct Placed {
    /// One for each role.
    pub(super) accounts: Vec<Option<Pubkey>>,
    /// Those past the last role, or past the last one that is sure.
    pub(super) remaining: Vec<Pubkey>,
    /// How many of the last roles the call lacks, or leaves in doubt.
    pub(super) missing: usize,
}

/// A role whose address is known beforehand. If it holds that, no account before it was left out.
#[derive(Debug, PartialEq)]
pub(super) struct Landmark {
    position: usize,
    addresses: Vec<Pubkey>,
}

impl Landmark {
    /// The roles whose address the IDL fixes, or whose name says it.
    pub(super) fn all(layout: &Layout, program: Pubkey) -> Vec<Self> {
        let names = Vec::from_iter(layout.accounts.iter().map(|role| spelling_free(&role.name)));
        let mut landmarks = Vec::new();
        for (position, role) in layout.accounts.iter().enumerate() {
            let addresses = match (role.address, names[position].as_str()) {
                (Some(fixed), _) => vec![fixed],
                (None, "systemprogram") => vec![Pubkey::default()],
                (None, "tokenprogram") => vec![TOKEN, TOKEN_2022],
                (None, "associatedtokenprogram") => vec![ASSOCIATED_TOKEN],
                (None, "rent" | "rentsysvar" | "sysvarrent") => vec![RENT],
                (None, "clock" | "clocksysvar" | "sysvarclock") => vec![CLOCK],
                (None, "program") if names[..position].ends_with(&["eventauthority".into()]) => {
                    vec![program]
                }
                _ => continue,
            };
            landmarks.push(Self { position, addresses });
        }
        landmarks
    }

    /// Whether `accounts`, which are by role, have another address in its place.
    pub(super) fn is_contradicted_by(&self, accounts: &[Option<Pubkey>]) -> bool {
        matches!(accounts.get(self.position), Some(Some(key)) if !self.addresses.contains(key))
    }
}

pub(super) fn place(layout: &KnownLayout, keys: &[Pubkey]) -> Placed {
    let roles = &layout.accounts;
    let omissible = roles.iter().filter(|role| role.presence == Presence::Omitted).count();
    let mut omissible_kept = keys.len().saturating_sub(roles.len() - omissible);
    let mut keys = keys.iter().copied();
    let mut accounts = Vec::with_capacity(roles.len());
    for role in roles {
        if role.presence == Presence::Omitted {
            accounts.push(omissible_kept.checked_sub(1).and_then(|_| keys.next()));
            omissible_kept = omissible_kept.saturating_sub(1);
            continue;
        }
        let Some(key) = keys.next() else { break };
        let is_placeholder = role.presence == Presence::Placeholder && key == layout.program;
        accounts.push((!is_placeholder).then_some(key));
    }

    let sure = sure_roles(layout, &accounts);
    let remaining = accounts.drain(sure..).flatten().chain(keys).collect();
    accounts.resize(roles.len(), None);
    Placed { accounts, remaining, missing: roles.len() - sure }
}

/// How many of `accounts` surely have their roles, which they were given from the first on.
fn sure_roles(layout: &KnownLayout, accounts: &[Option<Pubkey>]) -> usize {
    let given = accounts.len();
    let mut lacking = (given..).zip(&layout.accounts[given..]);
    let is_of_older_history = layout.accounts_added_from.is_some_and(|first| first <= given);
    if is_of_older_history || lacking.clone().all(|(_, role)| role.presence != Presence::Required) {
        return given;
    }

    let mut confirmed = 0;
    for landmark in &layout.landmarks {
        let stands_earlier = || {
            let mut earlier = layout.accounts.iter().zip(accounts).skip(confirmed);
            earlier.any(|(role, key)| {
                key.is_some_and(|key| landmark.addresses.contains(&key))
                    && !spelling_free(&role.name).contains("program")
            })
        };
        match accounts.get(landmark.position) {
            Some(Some(key)) if landmark.addresses.contains(key) => {
                confirmed = landmark.position + 1
            }
            Some(Some(_)) => return confirmed,
            None if stands_earlier() => return confirmed,
            _ => {}
        }
    }
    // Anchor refuses a call that lacks an account, so this one is of an older version, and upgrades
    // add accounts at the end. Any other program may skip one anywhere.
    let lacks_only_landmarks = lacking.all(|(position, role)| {
        role.presence != Presence::Required
            || layout.landmarks.iter().any(|landmark| landmark.position == position)
    });
    if layout.is_anchor() || lacks_only_landmarks { given } else { confirmed }
}
