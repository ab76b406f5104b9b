//! Tests of the shipped decoders.

mod agreement;
mod interfaces;
mod layouts;

use std::path::{Path, PathBuf};

use carbon_core::wire::{AccountMeta, Instruction, Pubkey};
use carbon_decoder_tests::Generated;

/// One shipped decoder. `history` is its root decoder if it has no such module.
struct Shipped {
    name: &'static str,
    address: Pubkey,
    root: &'static dyn Generated,
    history: &'static dyn Generated,
}

impl Shipped {
    fn folder(&self) -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../{}-decoder", self.name))
    }
}

macro_rules! shipped {
    ($($name:literal => $krate:ident $(:: $history:ident)? . $decoder:ident,)*) => {
        [$(Shipped {
            name: $name,
            address: $krate::PROGRAM_ID,
            root: &$krate::$decoder,
            history: &$krate $(:: $history)? :: $decoder,
        }),*]
    };
}

const SHIPPED: [Shipped; 14] = shipped! {
    "associated-token-account" => carbon_associated_token_account_decoder.AssociatedTokenAccountDecoder,
    "compute-budget" => carbon_compute_budget_decoder.ComputeBudgetDecoder,
    "jupiter-swap" => carbon_jupiter_swap_decoder::history.JupiterSwapDecoder,
    "memo-program" => carbon_memo_program_decoder.MemoProgramDecoder,
    "meteora-dlmm" => carbon_meteora_dlmm_decoder::history.MeteoraDlmmDecoder,
    "orca-whirlpool" => carbon_orca_whirlpool_decoder::history.OrcaWhirlpoolDecoder,
    "pump-swap" => carbon_pump_swap_decoder::history.PumpSwapDecoder,
    "pumpfun" => carbon_pumpfun_decoder::history.PumpfunDecoder,
    "raydium-amm-v4" => carbon_raydium_amm_v4_decoder.RaydiumAmmV4Decoder,
    "raydium-clmm" => carbon_raydium_clmm_decoder.RaydiumClmmDecoder,
    "raydium-cpmm" => carbon_raydium_cpmm_decoder.RaydiumCpmmDecoder,
    "system-program" => carbon_system_program_decoder.SystemProgramDecoder,
    "token-2022" => carbon_token_2022_decoder.Token2022Decoder,
    "token-program" => carbon_token_program_decoder.TokenProgramDecoder,
};

/// The `number`th account of a call.
fn key(number: u8) -> Pubkey {
    Pubkey::new_from_array([number + 1; 32])
}

fn call(program_id: Pubkey, data: &[&[u8]], accounts: impl IntoIterator<Item = u8>) -> Instruction {
    let accounts =
        accounts.into_iter().map(|number| AccountMeta::new(key(number), false)).collect();
    Instruction { program_id, accounts, data: data.concat() }
}
