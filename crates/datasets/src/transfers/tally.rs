//! Working out from an account's balance what an instruction left unstated.

use super::transfer::{Transfer, TransferKind};

/// One account's lamports, or its tokens, as far as the stated amounts go.
#[derive(Default)]
pub(super) struct Tally {
    /// `None` if its first balance is not known.
    balance: Option<i128>,
    unknowns: Vec<Unknown>,
}

/// A figure that a transfer does not state. Each has that transfer's position.
#[derive(Clone, Copy)]
pub(super) enum Unknown {
    AmountSent(usize),
    AmountReceived(usize),
    FeeWithheld(usize),
}

impl Tally {
    pub(super) fn starting_at(balance: Option<u64>) -> Self {
        Self { balance: balance.map(Into::into), unknowns: Vec::new() }
    }

    pub(super) fn add(&mut self, amount: u64) {
        self.balance = self.balance.map(|balance| balance + i128::from(amount));
    }

    pub(super) fn subtract(&mut self, amount: u64) {
        self.balance = self.balance.map(|balance| balance - i128::from(amount));
    }

    pub(super) fn note(&mut self, unknown: Unknown) {
        self.unknowns.push(unknown);
    }

    /// The balance, if every move so far was stated.
    pub(super) fn known_balance(&self) -> Option<u64> {
        self.balance.filter(|_| self.unknowns.is_empty())?.try_into().ok()
    }

    /// Fills in those of its unknowns that the true `final_balance` decides.
    pub(super) fn settle(self, final_balance: u64, transfers: &mut [Transfer]) {
        let Some(balance) = self.balance else { return };
        let shortfall = balance - i128::from(final_balance);
        match self.unknowns[..] {
            // Any program can add lamports, so those are worked out only where they left.
            [Unknown::AmountReceived(row)] if !transfers[row].is_sol => {
                transfers[row].amount = (-shortfall).try_into().ok();
            }
            [Unknown::AmountSent(row)] if transfers[row].kind != TransferKind::Close => {
                transfers[row].amount = shortfall.try_into().ok();
            }
            [Unknown::FeeWithheld(row)] => {
                let fee = shortfall.try_into().ok();
                transfers[row].fee = fee.filter(|_| fee <= transfers[row].amount);
            }
            _ if shortfall == 0 => {
                let rows: Option<Vec<_>> = self.unknowns.iter().map(Unknown::row_of_fee).collect();
                rows.into_iter().flatten().for_each(|row| transfers[row].fee = Some(0));
            }
            _ => {}
        }
    }
}

impl Unknown {
    fn row_of_fee(&self) -> Option<usize> {
        if let &Self::FeeWithheld(row) = self { Some(row) } else { None }
    }
}
