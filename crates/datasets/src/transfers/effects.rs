//! What the instructions of the System and token programs say that they do.
//!
//! Accounts are given by their positions among the transaction's keys.

use solana_pubkey::Pubkey;
use solana_transaction::CompiledInstruction;

use super::transfer::TransferKind as Kind;

const SYSTEM: Pubkey = Pubkey::from_str_const("11111111111111111111111111111111");
const TOKEN: Pubkey = Pubkey::from_str_const("TokenkegQfeZyiNwAJbNbGKPFXCWuBvf9Ss623VQ5DA");
const TOKEN_2022: Pubkey = Pubkey::from_str_const("TokenzQdBNbLqP5VEhdkAS6EPFLC1PHnBqCXEpPxuEb");

/// The tags of the System program.
mod system {
    pub(super) const CREATE_ACCOUNT: u32 = 0;
    pub(super) const TRANSFER: u32 = 2;
    pub(super) const CREATE_ACCOUNT_WITH_SEED: u32 = 3;
    pub(super) const WITHDRAW_NONCE_ACCOUNT: u32 = 5;
    pub(super) const TRANSFER_WITH_SEED: u32 = 11;
    pub(super) const CREATE_ACCOUNT_ALLOW_PREFUND: u32 = 13;
}

/// The tags of both token programs. An extension's instructions have a second one.
mod token {
    pub(super) const INITIALIZE_MINT: u8 = 0;
    pub(super) const INITIALIZE_ACCOUNT: u8 = 1;
    pub(super) const TRANSFER: u8 = 3;
    pub(super) const SET_AUTHORITY: u8 = 6;
    pub(super) const MINT_TO: u8 = 7;
    pub(super) const BURN: u8 = 8;
    pub(super) const CLOSE_ACCOUNT: u8 = 9;
    pub(super) const TRANSFER_CHECKED: u8 = 12;
    pub(super) const MINT_TO_CHECKED: u8 = 14;
    pub(super) const BURN_CHECKED: u8 = 15;
    pub(super) const INITIALIZE_ACCOUNT_2: u8 = 16;
    pub(super) const INITIALIZE_ACCOUNT_3: u8 = 18;
    pub(super) const INITIALIZE_MINT_2: u8 = 20;
    pub(super) const TRANSFER_FEE: u8 = 26;
    pub(super) const CONFIDENTIAL: u8 = 27;
    pub(super) const WITHDRAW_EXCESS_LAMPORTS: u8 = 38;
    pub(super) const UNWRAP_LAMPORTS: u8 = 45;
    pub(super) const PERMISSIONED_BURN: u8 = 46;
    pub(super) const BATCH: u8 = 255;

    pub(super) const TRANSFER_WITH_FEE: u8 = 1;
    pub(super) const WITHDRAW_FEES_FROM_MINT: u8 = 2;
    pub(super) const WITHDRAW_FEES_FROM_ACCOUNTS: u8 = 3;
    pub(super) const DEPOSIT: u8 = 5;
    pub(super) const WITHDRAW: u8 = 6;
    pub(super) const BURN_WITH_PERMISSION: u8 = 1;
    pub(super) const BURN_CHECKED_WITH_PERMISSION: u8 = 2;

    /// The kind of authority that is an account's owner, in `SetAuthority`.
    pub(super) const ACCOUNT_OWNER: u8 = 2;
    /// The byte before an optional value that is there.
    pub(super) const SOME: u8 = 1;
}

pub(super) enum Effect {
    MoveSol(SolMove),
    MoveTokens(TokenMove),
    OpenAccount { account: u8, mint: u8, owner: Owner },
    SetOwner { account: u8, owner: Pubkey },
    CreateMint { mint: u8, decimals: u8 },
}

pub(super) enum Owner {
    Account(u8),
    Address(Pubkey),
}

pub(super) struct SolMove {
    pub(super) kind: Kind,
    pub(super) source: u8,
    pub(super) destination: u8,
    pub(super) amount: Option<u64>,
}

/// What the instruction does not state is `None`.
pub(super) struct TokenMove {
    pub(super) kind: Kind,
    pub(super) source: Option<u8>,
    pub(super) destination: Option<u8>,
    pub(super) mint: Option<u8>,
    pub(super) authority: Option<u8>,
    pub(super) amount: Option<u64>,
    pub(super) fee: Option<u64>,
    pub(super) decimals: Option<u8>,
}

/// One instruction, which may be a part of a batch.
#[derive(Clone, Copy)]
struct Instruction<'a> {
    data: &'a [u8],
    accounts: &'a [u8],
}

/// Whether `program` is one of the three whose instructions are transfers.
pub(crate) fn moves_value(program: &Pubkey) -> bool {
    [SYSTEM, TOKEN, TOKEN_2022].contains(program)
}

/// What `call` of `program` does, given that it succeeded.
pub(super) fn of(program: &Pubkey, call: &CompiledInstruction) -> Vec<Effect> {
    let instruction = Instruction { data: &call.data, accounts: &call.accounts };
    if *program == SYSTEM {
        return Vec::from_iter(instruction.of_system().map(Effect::MoveSol));
    }
    if !moves_value(program) {
        return Vec::new();
    }
    let effect = |part: Instruction| part.of_token(program);
    match call.data.split_first() {
        Some((&token::BATCH, data)) => {
            let mut rest = Instruction { data, ..instruction };
            std::iter::from_fn(|| rest.take_from_batch()).filter_map(effect).collect()
        }
        _ => Vec::from_iter(effect(instruction)),
    }
}

impl Instruction<'_> {
    fn of_system(self) -> Option<SolMove> {
        let amount = self.number_at(4);
        match u32::from_le_bytes(*self.data.first_chunk()?) {
            system::TRANSFER => self.sol(Kind::Transfer, 0, 1, amount),
            system::TRANSFER_WITH_SEED => self.sol(Kind::Transfer, 0, 2, amount),
            system::WITHDRAW_NONCE_ACCOUNT => self.sol(Kind::Withdraw, 0, 1, amount),
            system::CREATE_ACCOUNT => self.sol(Kind::Create, 0, 1, amount),
            system::CREATE_ACCOUNT_ALLOW_PREFUND => self.sol(Kind::Create, 1, 0, amount),
            system::CREATE_ACCOUNT_WITH_SEED => {
                let seed_length = usize::try_from(self.number_at(36)?).ok()?;
                self.sol(Kind::Create, 0, 1, self.number_at(seed_length.checked_add(44)?))
            }
            _ => None,
        }
    }

    fn of_token(self, program: &Pubkey) -> Option<Effect> {
        let account = self.account(0)?;
        let open = |owner| Some(Effect::OpenAccount { account, mint: self.account(1)?, owner });
        let move_sol = |kind, amount| self.sol(kind, 0, 1, amount).map(Effect::MoveSol);
        match *self.data {
            [token::INITIALIZE_MINT | token::INITIALIZE_MINT_2, decimals, ..] => {
                Some(Effect::CreateMint { mint: account, decimals })
            }
            [token::INITIALIZE_ACCOUNT, ..] => open(Owner::Account(self.account(2)?)),
            [token::INITIALIZE_ACCOUNT_2 | token::INITIALIZE_ACCOUNT_3, ..] => {
                open(Owner::Address(self.address_at(1)?))
            }
            [token::SET_AUTHORITY, token::ACCOUNT_OWNER, token::SOME, ..] => {
                Some(Effect::SetOwner { account, owner: self.address_at(3)? })
            }
            [token::CLOSE_ACCOUNT, ..] => move_sol(Kind::Close, None),
            [token::WITHDRAW_EXCESS_LAMPORTS, ..] => move_sol(Kind::Withdraw, None),
            [token::UNWRAP_LAMPORTS, token::SOME, ..] => move_sol(Kind::Unwrap, self.number_at(2)),
            [token::UNWRAP_LAMPORTS, ..] => move_sol(Kind::Unwrap, None),
            _ => self.token_move(program).map(Effect::MoveTokens),
        }
    }

    fn token_move(self, program: &Pubkey) -> Option<TokenMove> {
        Some(match *self.data {
            // Token-2022 refuses this one for a mint that has a fee.
            [token::TRANSFER, ..] => TokenMove {
                source: self.account(0),
                destination: self.account(1),
                authority: self.account(2),
                ..TokenMove::new(Kind::Transfer, self.number_at(1))
            },
            [token::TRANSFER_CHECKED, ..] => {
                self.checked_transfer(1, (*program == TOKEN).then_some(0))
            }
            [token::TRANSFER_FEE, token::TRANSFER_WITH_FEE, ..] => {
                self.checked_transfer(2, self.number_at(11))
            }
            [token::MINT_TO | token::MINT_TO_CHECKED, ..] => {
                self.inflow(Kind::Mint, self.number_at(1))
            }
            [
                token::TRANSFER_FEE,
                token::WITHDRAW_FEES_FROM_MINT | token::WITHDRAW_FEES_FROM_ACCOUNTS,
                ..,
            ] => self.inflow(Kind::Collect, None),
            [token::BURN | token::BURN_CHECKED, ..] => self.outflow(Kind::Burn, self.number_at(1)),
            [
                token::PERMISSIONED_BURN,
                token::BURN_WITH_PERMISSION | token::BURN_CHECKED_WITH_PERMISSION,
                ..,
            ] => self.outflow(Kind::Burn, self.number_at(2)),
            [token::CONFIDENTIAL, token::DEPOSIT, ..] => {
                self.outflow(Kind::Conceal, self.number_at(2))
            }
            [token::CONFIDENTIAL, token::WITHDRAW, ..] => TokenMove {
                destination: self.account(0),
                mint: self.account(1),
                ..TokenMove::new(Kind::Reveal, self.number_at(2))
            },
            _ => return None,
        })
    }

    /// The amount is at `offset`, and the decimals follow it.
    fn checked_transfer(self, offset: usize, fee: Option<u64>) -> TokenMove {
        TokenMove {
            source: self.account(0),
            mint: self.account(1),
            destination: self.account(2),
            authority: self.account(3),
            decimals: self.data.get(offset + 8).copied(),
            fee,
            ..TokenMove::new(Kind::Transfer, self.number_at(offset))
        }
    }

    /// Its accounts are the mint, and then the one that receives.
    fn inflow(self, kind: Kind, amount: Option<u64>) -> TokenMove {
        TokenMove {
            mint: self.account(0),
            destination: self.account(1),
            ..TokenMove::new(kind, amount)
        }
    }

    /// Its accounts are the one that pays, and then the mint.
    fn outflow(self, kind: Kind, amount: Option<u64>) -> TokenMove {
        TokenMove { source: self.account(0), mint: self.account(1), ..TokenMove::new(kind, amount) }
    }

    fn sol(self, kind: Kind, from: usize, to: usize, amount: Option<u64>) -> Option<SolMove> {
        Some(SolMove { kind, source: self.account(from)?, destination: self.account(to)?, amount })
    }

    /// Each part is its number of accounts, its length and its data. The accounts are taken in turn.
    fn take_from_batch(&mut self) -> Option<Self> {
        let (&[account_count, length], rest) = self.data.split_first_chunk()?;
        self.data = rest;
        let data = self.data.split_off(..usize::from(length))?;
        let accounts = self.accounts.split_off(..usize::from(account_count))?;
        Some(Self { data, accounts })
    }

    fn account(self, position: usize) -> Option<u8> {
        self.accounts.get(position).copied()
    }

    fn number_at(self, offset: usize) -> Option<u64> {
        Some(u64::from_le_bytes(*self.data.get(offset..)?.first_chunk()?))
    }

    fn address_at(self, offset: usize) -> Option<Pubkey> {
        Some(Pubkey::new_from_array(*self.data.get(offset..)?.first_chunk()?))
    }
}

impl TokenMove {
    fn new(kind: Kind, amount: Option<u64>) -> Self {
        Self {
            kind,
            source: None,
            destination: None,
            mint: None,
            authority: None,
            amount,
            fee: Some(0),
            decimals: None,
        }
    }
}
