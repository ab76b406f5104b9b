//! The built-in programs' swap layouts, with names turned into tags and positions.

use std::{
    collections::HashMap,
    sync::{LazyLock, OnceLock},
};

use carbon_catalogue::{BuiltIn, SwapShape};
use carbon_idl::model::{self, Kind, Presence, Role, spelling_free};
use solana_pubkey::Pubkey;

use super::{
    curve::Curve,
    layout::{KnownProgram, Layout, Shape},
};

/// A program's IDLs are parsed when it is first met.
struct Entry {
    built_in: &'static BuiltIn,
    known: OnceLock<Option<KnownProgram>>,
}

static PROGRAMS: LazyLock<HashMap<Pubkey, Entry>> = LazyLock::new(|| {
    let entry =
        |built_in: &'static BuiltIn| (built_in.address, Entry { built_in, known: OnceLock::new() });
    carbon_catalogue::programs().iter().map(entry).collect()
});

/// The program at `address`, if the catalogue says which of its instructions are swaps.
pub(super) fn program(address: &Pubkey) -> Option<&'static KnownProgram> {
    let Entry { built_in, known } = PROGRAMS.get(address)?;
    known.get_or_init(|| resolve(built_in)).as_ref()
}

/// The name of the program at `address`, if it is a built-in exchange.
pub(super) fn dex_name(address: &Pubkey) -> Option<&'static str> {
    let built_in = PROGRAMS.get(address)?.built_in;
    (built_in.kind == "dex").then_some(built_in.name)
}

fn resolve(built_in: &BuiltIn) -> Option<KnownProgram> {
    let swaps = built_in.swap_layouts()?;
    let versions = if swaps.is_empty() { Vec::new() } else { built_in.load() };
    let newest_first = || versions.iter().rev().flat_map(|it| it.layouts_of(Kind::Instruction));
    let mut layouts = Vec::new();
    for swap in &swaps {
        for name in &swap.instructions {
            let instruction = newest_first().find(|it| is_named(&it.name, name));
            let resolved = instruction.and_then(|it| layouts_of(it, &swap.shape));
            layouts.extend(resolved.expect("a swap names only what its IDL has"));
        }
    }
    let tags = newest_first().flat_map(|it| it.discriminators.clone()).collect();
    Some(KnownProgram { layouts, tags })
}

/// One for a call that has every account, and one for a call that leaves out those that it may.
fn layouts_of(instruction: &model::Layout, shape: &SwapShape) -> Option<[Layout; 2]> {
    let all = Vec::from_iter(&instruction.accounts);
    let mut required = all.clone();
    required.retain(|role| role.presence != Presence::Omitted);
    let layout = |roles: &[&Role], least_accounts| {
        let tags = instruction.discriminators.clone();
        Some(Layout { tags, least_accounts, shape: positions(shape, roles)? })
    };
    Some([layout(&all, all.len())?, layout(&required, 0)?])
}

fn positions(shape: &SwapShape, roles: &[&Role]) -> Option<Shape> {
    let at = |name: &str| roles.iter().position(|role| is_named(&role.name, name));
    Some(match shape {
        SwapShape::Pool { pool, trader_accounts: [one, other] } => {
            Shape::Pool { pool: at(pool)?, trader_accounts: [at(one)?, at(other)?] }
        }
        SwapShape::Hops => Shape::Hops,
        SwapShape::Curve(accounts) => Shape::Curve(Curve {
            curve: at(&accounts.curve)?,
            user: at(&accounts.user)?,
            user_tokens: at(&accounts.user_tokens)?,
            user_quote_tokens: match &accounts.user_quote_tokens {
                Some(name) => Some(at(name)?),
                None => None,
            },
        }),
    })
}

fn is_named(name: &str, wanted: &str) -> bool {
    spelling_free(name) == spelling_free(wanted)
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_swap_layout_names_what_its_idl_has() {
        let programs = carbon_catalogue::programs().iter().filter_map(super::resolve);
        assert!(programs.filter(|program| !program.layouts.is_empty()).count() >= 20);
    }
}
