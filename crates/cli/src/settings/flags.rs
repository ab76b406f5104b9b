//! Laying flags over a config.

use clap::{ArgMatches, Args, Command, FromArgMatches};

/// The flags of `T`, of which it is known which were given.
pub(crate) struct Flags<T> {
    pub(crate) given: T,
    matches: ArgMatches,
}

impl<T: FromArgMatches> Flags<T> {
    /// Whether the flag for this config key was given.
    pub(crate) fn has(&self, key: &str) -> bool {
        self.matches.ids().any(|id| id == key)
    }

    /// `config`, with each flag that was given in place of its key.
    pub(crate) fn over(&self, mut config: T) -> Result<T, clap::Error> {
        config.update_from_arg_matches(&self.matches)?;
        Ok(config)
    }
}

impl<T: FromArgMatches> FromArgMatches for Flags<T> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self { given: T::from_arg_matches(matches)?, matches: matches.clone() })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

impl<T: Args> Args for Flags<T> {
    fn augment_args(command: Command) -> Command {
        T::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        T::augment_args_for_update(command)
    }
}
