//! The programs whose swaps are known by their layouts. A new DEX is one more entry.
//!
//! Nothing is inferred for these, so their liquidity calls and fee claims are never swaps.

use solana_pubkey::Pubkey;

use super::{
    curve::Curve,
    layout::{KnownProgram, Layout, Shape},
};

// Anchor's tags for the instructions of these names.
const SWAP: &[u8] = &[248, 198, 158, 145, 225, 117, 135, 200];
const SWAP2: &[u8] = &[65, 75, 63, 76, 235, 91, 91, 136];
const SWAP_V2: &[u8] = &[43, 4, 237, 11, 26, 201, 30, 98];
const SWAP_EXACT_OUT: &[u8] = &[250, 73, 101, 33, 38, 207, 75, 184];
const SWAP_EXACT_OUT2: &[u8] = &[43, 215, 247, 132, 137, 60, 243, 81];
const SWAP_WITH_PRICE_IMPACT: &[u8] = &[56, 173, 230, 208, 173, 228, 156, 205];
const SWAP_WITH_PRICE_IMPACT2: &[u8] = &[74, 98, 192, 214, 177, 51, 75, 51];
const TWO_HOP_SWAP: &[u8] = &[195, 96, 237, 108, 68, 162, 219, 230];
const TWO_HOP_SWAP_V2: &[u8] = &[186, 143, 209, 29, 254, 2, 194, 117];
const SWAP_ROUTER_BASE_IN: &[u8] = &[69, 125, 115, 218, 245, 186, 242, 196];
const SWAP_BASE_INPUT: &[u8] = &[143, 190, 90, 218, 196, 30, 51, 222];
const SWAP_BASE_OUTPUT: &[u8] = &[55, 217, 98, 86, 163, 74, 180, 173];
const BUY: &[u8] = &[102, 6, 61, 18, 1, 218, 235, 234];
const SELL: &[u8] = &[51, 230, 133, 164, 1, 127, 131, 173];
const BUY_EXACT_SOL_IN: &[u8] = &[56, 252, 116, 8, 158, 223, 205, 95];
const BUY_EXACT_QUOTE_IN: &[u8] = &[198, 46, 21, 82, 180, 217, 232, 112];
const BUY_V2: &[u8] = &[184, 23, 238, 97, 103, 197, 211, 61];
const SELL_V2: &[u8] = &[93, 246, 130, 60, 231, 233, 64, 178];
const BUY_EXACT_QUOTE_IN_V2: &[u8] = &[194, 171, 28, 70, 104, 77, 91, 47];
const BUY_EXACT_IN: &[u8] = &[250, 234, 13, 123, 213, 156, 19, 236];
const BUY_EXACT_OUT: &[u8] = &[24, 211, 116, 40, 105, 3, 153, 56];
const SELL_EXACT_IN: &[u8] = &[149, 39, 222, 155, 211, 124, 152, 26];
const SELL_EXACT_OUT: &[u8] = &[95, 200, 71, 34, 8, 9, 11, 166];

// Raydium's first AMM has tags of one byte.
const SWAP_BASE_IN: &[u8] = &[9];
const SWAP_BASE_OUT: &[u8] = &[11];
const SWAP_BASE_IN_V2: &[u8] = &[16];
const SWAP_BASE_OUT_V2: &[u8] = &[17];

static PROGRAMS: &[KnownProgram] = &[
    KnownProgram {
        name: "raydium-amm-v4",
        address: Pubkey::from_str_const("675kPX9MHTjS2zt1qfr1NYHuzeLXfQM9H24wFSUt1Mp8"),
        layouts: &[
            // One account before the trader's may be left out.
            Layout {
                tags: &[SWAP_BASE_IN, SWAP_BASE_OUT],
                shape: Shape::Pool { pool: 1, trader_accounts: [15, 16], least_accounts: 18 },
            },
            Layout { tags: &[SWAP_BASE_IN, SWAP_BASE_OUT], shape: Shape::pool(1, [14, 15]) },
            Layout { tags: &[SWAP_BASE_IN_V2, SWAP_BASE_OUT_V2], shape: Shape::pool(1, [5, 6]) },
        ],
    },
    KnownProgram {
        name: "raydium-clmm",
        address: Pubkey::from_str_const("CAMMCzo5YL8w4VFF8KVHrK22GGUsp5VTaW7grrKgrWqK"),
        layouts: &[
            Layout { tags: &[SWAP, SWAP_V2], shape: Shape::pool(2, [3, 4]) },
            Layout { tags: &[SWAP_ROUTER_BASE_IN], shape: Shape::Hops },
        ],
    },
    KnownProgram {
        name: "raydium-cpmm",
        address: Pubkey::from_str_const("CPMMoo8L3F4NbTegBCKVNunggL7H1ZpdTHKxQB5qKP1C"),
        layouts: &[Layout {
            tags: &[SWAP_BASE_INPUT, SWAP_BASE_OUTPUT],
            shape: Shape::pool(3, [4, 5]),
        }],
    },
    KnownProgram {
        name: "raydium-launchpad",
        address: Pubkey::from_str_const("LanMV9sAd7wArD4vJFi2qDdfnVhFxYSUg6eADduJ3uj"),
        layouts: &[Layout {
            tags: &[BUY_EXACT_IN, BUY_EXACT_OUT, SELL_EXACT_IN, SELL_EXACT_OUT],
            shape: Shape::pool(4, [5, 6]),
        }],
    },
    KnownProgram {
        name: "orca-whirlpool",
        address: Pubkey::from_str_const("whirLbMiicVdio4qvUfM5KAg6Ct8VwpYzGff3uctyCc"),
        layouts: &[
            Layout { tags: &[SWAP], shape: Shape::pool(2, [3, 5]) },
            Layout { tags: &[SWAP_V2], shape: Shape::pool(4, [7, 9]) },
            Layout { tags: &[TWO_HOP_SWAP, TWO_HOP_SWAP_V2], shape: Shape::Hops },
        ],
    },
    KnownProgram {
        name: "meteora-dlmm",
        address: Pubkey::from_str_const("LBUZKhRxPF3XUpBCjp4YzTKgLccjZhTSDM9YuVaPwxo"),
        layouts: &[Layout {
            tags: &[
                SWAP,
                SWAP2,
                SWAP_EXACT_OUT,
                SWAP_EXACT_OUT2,
                SWAP_WITH_PRICE_IMPACT,
                SWAP_WITH_PRICE_IMPACT2,
            ],
            shape: Shape::pool(0, [4, 5]),
        }],
    },
    KnownProgram {
        name: "meteora-damm-v1",
        address: Pubkey::from_str_const("Eo7WjKq67rjJQSZxS6z3YkapzY3eMj6Xy8X5EQVn5UaB"),
        layouts: &[Layout { tags: &[SWAP], shape: Shape::pool(0, [1, 2]) }],
    },
    KnownProgram {
        name: "meteora-damm-v2",
        address: Pubkey::from_str_const("cpamdpZCGKUy5JxQXB4dcpGPiikHawvSWAd6mEn1sGG"),
        layouts: &[Layout { tags: &[SWAP, SWAP2], shape: Shape::pool(1, [2, 3]) }],
    },
    KnownProgram {
        name: "meteora-dbc",
        address: Pubkey::from_str_const("dbcij3LWUppWqq96dh6gJWwBifmcGfLSB5D4DuSMaqN"),
        layouts: &[Layout { tags: &[SWAP, SWAP2], shape: Shape::pool(2, [3, 4]) }],
    },
    KnownProgram {
        name: "pumpfun",
        address: Pubkey::from_str_const("6EF8rrecthR5Dkzon8Nwu78hRvfCKubJ14M5uBEwF6P"),
        layouts: &[
            Layout {
                tags: &[BUY, BUY_EXACT_SOL_IN, SELL],
                shape: Shape::Curve(Curve {
                    curve: 3,
                    user: 6,
                    user_tokens: 5,
                    user_quote_tokens: None,
                }),
            },
            Layout {
                tags: &[BUY_V2, BUY_EXACT_QUOTE_IN_V2, SELL_V2],
                shape: Shape::Curve(Curve {
                    curve: 10,
                    user: 13,
                    user_tokens: 14,
                    user_quote_tokens: Some(15),
                }),
            },
        ],
    },
    KnownProgram {
        name: "pumpswap",
        address: Pubkey::from_str_const("pAMMBay6oceH9fJKBRHGP5D4bD4sWpmSwMn52FMfXEA"),
        layouts: &[Layout {
            tags: &[BUY, BUY_EXACT_QUOTE_IN, SELL],
            shape: Shape::pool(0, [5, 6]),
        }],
    },
    // A lender's liquidation takes one mint and pays another, and would pass for a swap.
    KnownProgram {
        name: "kamino-lend",
        address: Pubkey::from_str_const("KLend2g3cP87fffoy8q1mQqGKjrxjC8boSyAYavgmjD"),
        layouts: &[],
    },
    KnownProgram {
        name: "marginfi",
        address: Pubkey::from_str_const("MFv2hWf31Z9kbCa1snEPYctwafyhdvnV7FZnsebVacA"),
        layouts: &[],
    },
    KnownProgram {
        name: "solend",
        address: Pubkey::from_str_const("So1endDq2YkqhipRh3WViPa8hdiSpxWy6z3Z6tMCpAo"),
        layouts: &[],
    },
];

pub(super) fn program(address: &Pubkey) -> Option<&'static KnownProgram> {
    PROGRAMS.iter().find(|program| program.address == *address)
}
