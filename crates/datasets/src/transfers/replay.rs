//! Following each account of a transaction through its instructions.
//!
//! An address can be closed and opened again with another mint, so nothing here outlasts a close.

use std::mem::take;

use carbon_core::{trace::CallPath, transaction::TransactionMetadata};
use carbon_table::WRAPPED_SOL;
use solana_pubkey::Pubkey;

use super::{
    effects::{Effect, Owner, SolMove, TokenMove},
    tally::{Tally, Unknown},
    transfer::{Transfer, TransferKind},
};
use crate::balances::{SOL_DECIMALS, TokenBalance, TokenBalances};

/// Token-2022 has a wrapped SOL of its own.
const WRAPPED_SOL_2022: Pubkey =
    Pubkey::from_str_const("9pan9bMn5HatX4EJdBwg9VgCa7Uz5HL8N1m5D3NdXejP");

pub(super) struct Replay<'a> {
    transaction: &'a TransactionMetadata,
    final_balances: &'a [TokenBalance],
    /// One for each of the transaction's keys.
    accounts: Vec<Account>,
    mints: Vec<Mint>,
    transfers: Vec<Transfer>,
}

/// The call that is being replayed.
pub(super) struct Place<'a> {
    pub(super) path: &'a CallPath,
    pub(super) call_index: u32,
    pub(super) program: Pubkey,
    pub(super) caller: Option<Pubkey>,
}

struct Account {
    address: Pubkey,
    /// Set while it is known to be a token account.
    token: Option<TokenAccount>,
    lamports: Tally,
    tokens: Tally,
    /// The position of the first transfer since it was last closed.
    first_transfer: usize,
}

#[derive(Clone, Copy)]
struct TokenAccount {
    mint: Pubkey,
    owner: Option<Pubkey>,
}

struct Mint {
    address: Pubkey,
    decimals: u8,
}

impl<'a> Replay<'a> {
    pub(super) fn new(transaction: &'a TransactionMetadata, tokens: &'a TokenBalances) -> Self {
        let meta = &transaction.meta;
        let mut accounts = Vec::with_capacity(meta.pre_balances.len());
        for (position, &address) in transaction.account_keys().enumerate() {
            let lamports = Tally::starting_at(meta.pre_balances.get(position).copied());
            let tokens = Tally::default();
            accounts.push(Account { address, token: None, lamports, tokens, first_transfer: 0 });
        }
        if let Some(payer) = accounts.first_mut() {
            payer.lamports.subtract(meta.fee);
        }

        let TokenBalances { before, after } = tokens;
        let mut mints = vec![Mint { address: WRAPPED_SOL, decimals: SOL_DECIMALS }];
        // The later entry wins, so an account starts as it was before, if the node says.
        for &TokenBalance { account, mint, owner, decimals, .. } in after.iter().chain(before) {
            mints.push(Mint { address: mint, decimals });
            if let Some(account) = accounts.get_mut(usize::from(account)) {
                account.token = Some(TokenAccount { mint, owner });
            }
        }
        for balance in before {
            if let Some(account) = accounts.get_mut(usize::from(balance.account)) {
                account.tokens = Tally::starting_at(Some(balance.amount));
            }
        }
        Self { transaction, final_balances: after, accounts, mints, transfers: Vec::new() }
    }

    pub(super) fn apply(&mut self, place: &Place, effect: Effect) {
        match effect {
            Effect::MoveSol(stated) => self.move_sol(place, stated),
            Effect::MoveTokens(stated) => self.move_tokens(place, stated),
            Effect::OpenAccount { account, mint, owner } => self.open(account, mint, owner),
            Effect::SetOwner { account, owner } => {
                if let Some(token) = self.account_mut(account).and_then(|it| it.token.as_mut()) {
                    token.owner = Some(owner);
                }
            }
            Effect::CreateMint { mint, decimals } => {
                self.mints.extend(self.address(mint).map(|address| Mint { address, decimals }));
            }
        }
    }

    pub(super) fn finish(mut self) -> Vec<Transfer> {
        for balance in self.final_balances {
            if let Some(account) = self.accounts.get_mut(usize::from(balance.account)) {
                take(&mut account.tokens).settle(balance.amount, &mut self.transfers);
            }
        }
        let final_lamports = &self.transaction.meta.post_balances;
        for (account, &lamports) in self.accounts.into_iter().zip(final_lamports) {
            account.lamports.settle(lamports, &mut self.transfers);
        }
        for transfer in self.transfers.iter_mut().filter(|it| it.decimals.is_none()) {
            let mint = self.mints.iter().find(|mint| Some(mint.address) == transfer.mint);
            transfer.decimals = mint.map(|mint| mint.decimals);
        }
        self.transfers
    }

    fn move_sol(&mut self, place: &Place, stated: SolMove) {
        let SolMove { kind, source, destination, mut amount } = stated;
        let mut source_owner = self.account(source).and_then(Account::owner_of_lamports);
        if kind == TransferKind::Close {
            amount = self.account(source).and_then(|it| it.lamports.known_balance());
            source_owner = self.token(Some(source)).and_then(|token| token.owner);
        }
        self.transfers.push(Transfer {
            is_sol: true,
            source: self.address(source),
            destination: self.address(destination),
            source_owner,
            destination_owner: self.account(destination).and_then(Account::owner_of_lamports),
            amount,
            decimals: Some(SOL_DECIMALS),
            ..self.blank(place, kind)
        });
        self.tally(Some(source), Some(destination), |account| &mut account.lamports);
        if kind == TransferKind::Close {
            self.close(source);
        }
    }

    fn move_tokens(&mut self, place: &Place, stated: TokenMove) {
        let TokenMove { kind, source, destination, amount, mut fee, decimals, .. } = stated;
        let mint_of_an_account = self.token(source).or(self.token(destination)).map(|it| it.mint);
        let mint = stated.mint.and_then(|mint| self.address(mint)).or(mint_of_an_account);
        if source == destination || amount == Some(0) {
            fee = Some(0);
        }
        self.mints.extend(mint.zip(decimals).map(|(address, decimals)| Mint { address, decimals }));
        self.transfers.push(Transfer {
            mint,
            source: source.and_then(|it| self.address(it)),
            destination: destination.and_then(|it| self.address(it)),
            source_owner: self.token(source).and_then(|token| token.owner),
            destination_owner: self.token(destination).and_then(|token| token.owner),
            authority: stated.authority.and_then(|it| self.address(it)),
            amount,
            fee,
            decimals,
            ..self.blank(place, kind)
        });
        self.tally(source, destination, |account| &mut account.tokens);
        // Wrapped SOL takes its lamports with it.
        if mint == Some(WRAPPED_SOL) || mint == Some(WRAPPED_SOL_2022) {
            if let Some(transfer) = self.transfers.last_mut() {
                transfer.fee = Some(0);
            }
            self.tally(source, destination, |account| &mut account.lamports);
            for account in source.into_iter().chain(destination) {
                // Wrapping is no transfer, so the tokens of such an account cannot be tallied.
                self.account_mut(account).into_iter().for_each(|it| it.tokens = Tally::default());
            }
        }
    }

    /// Counts the newest transfer out of `source` and into `destination`.
    fn tally(
        &mut self,
        source: Option<u8>,
        destination: Option<u8>,
        tally_of: fn(&mut Account) -> &mut Tally,
    ) {
        let row = self.transfers.len() - 1;
        let Transfer { amount, fee, .. } = self.transfers[row];
        if let Some(tally) = source.and_then(|it| self.account_mut(it)).map(tally_of) {
            match amount {
                Some(amount) => tally.subtract(amount),
                None => tally.note(Unknown::AmountSent(row)),
            }
        }
        if let Some(tally) = destination.and_then(|it| self.account_mut(it)).map(tally_of) {
            match amount {
                Some(amount) => tally.add(amount),
                None => tally.note(Unknown::AmountReceived(row)),
            }
            match fee {
                Some(fee) => tally.subtract(fee),
                None => tally.note(Unknown::FeeWithheld(row)),
            }
        }
    }

    fn open(&mut self, account: u8, mint: u8, owner: Owner) {
        let owner = match owner {
            Owner::Account(position) => self.address(position),
            Owner::Address(address) => Some(address),
        };
        let mint = self.address(mint);
        let Some(account) = self.accounts.get_mut(usize::from(account)) else { return };
        account.token = mint.map(|mint| TokenAccount { mint, owner });
        account.tokens = Tally::starting_at(Some(0));
        // It was funded before it had an owner.
        for funding in &mut self.transfers[account.first_transfer..] {
            if funding.destination == Some(account.address) {
                funding.destination_owner = owner;
            }
        }
    }

    fn close(&mut self, account: u8) {
        let Some(account) = self.accounts.get_mut(usize::from(account)) else { return };
        take(&mut account.tokens).settle(0, &mut self.transfers);
        account.lamports = Tally::starting_at(Some(0));
        account.token = None;
        account.first_transfer = self.transfers.len();
    }

    /// A transfer at `place` that says nothing yet.
    fn blank(&self, place: &Place, kind: TransferKind) -> Transfer {
        let of_this_call = self.transfers.last().filter(|it| it.call_index == place.call_index);
        Transfer {
            path: place.path.clone(),
            call_index: place.call_index,
            ordinal: of_this_call.map_or(0, |earlier| earlier.ordinal + 1),
            kind,
            program: place.program,
            caller: place.caller,
            is_sol: false,
            mint: None,
            source: None,
            destination: None,
            source_owner: None,
            destination_owner: None,
            authority: None,
            amount: None,
            fee: Some(0),
            decimals: None,
        }
    }

    fn account(&self, position: u8) -> Option<&Account> {
        self.accounts.get(usize::from(position))
    }

    fn account_mut(&mut self, position: u8) -> Option<&mut Account> {
        self.accounts.get_mut(usize::from(position))
    }

    fn address(&self, position: u8) -> Option<Pubkey> {
        Some(self.account(position)?.address)
    }

    fn token(&self, position: Option<u8>) -> Option<TokenAccount> {
        self.account(position?)?.token
    }
}

impl Account {
    fn owner_of_lamports(&self) -> Option<Pubkey> {
        self.token.map_or(Some(self.address), |token| token.owner)
    }
}
