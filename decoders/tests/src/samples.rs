//! Random bytes that start like a layout.

use carbon_core::wire::{Account, AccountMeta, CPI_EVENT_TAG, Instruction, Pubkey};
use carbon_idl::model::{Kind, Layout, Program};
use fastrand::Rng;

/// The same bytes as an instruction and as an account.
pub(crate) fn of(
    layout: &Layout,
    program: &Program,
    address: Pubkey,
    random: &mut Rng,
) -> (Instruction, Account) {
    let mut data = if layout.kind == Kind::Event { CPI_EVENT_TAG.to_vec() } else { Vec::new() };
    data.extend(&layout.discriminators[random.usize(..layout.discriminators.len())]);
    let fixed: usize =
        layout.fields.iter().map(|field| field.ty.size(&program.types).unwrap_or(4)).sum();
    let length =
        [fixed, random.usize(..=fixed), fixed + random.usize(..200)][random.usize(..3)].min(20_000);
    // Mostly small bytes, or flags, tags and lengths would hardly ever be valid.
    let rarity = [2, 8, 64, 1_000][random.usize(..4)];
    data.extend((0..length).map(|_| match random.usize(..rarity) {
        0 if random.bool() => random.u8(..),
        0 => random.u8(1..3),
        _ => 0,
    }));

    let count = (layout.accounts.len() + random.usize(..4)).saturating_sub(1);
    let key =
        |_| if random.u8(..8) == 0 { address } else { Pubkey::new_from_array([random.u8(..); 32]) };
    let accounts = (0..count).map(key).map(|key| AccountMeta::new(key, false)).collect();
    let account = Account { owner: address, data: data.clone(), ..Account::default() };
    (Instruction { program_id: address, accounts, data }, account)
}
