//! The programs are in `src/bin`. This library only compiles the manual's Rust snippets, as doctests.

#[cfg(doctest)]
#[doc = include_str!("../../docs/rust.md")]
mod rust {}

#[cfg(doctest)]
#[doc = include_str!("../../docs/indexer.md")]
mod indexer {}

#[cfg(doctest)]
#[doc = include_str!("../../docs/lifecycle.md")]
mod lifecycle {}

#[cfg(doctest)]
#[doc = include_str!("../../docs/sources.md")]
mod sources {}

#[cfg(doctest)]
#[doc = include_str!("../../docs/stores.md")]
mod stores {}

#[cfg(doctest)]
#[doc = include_str!("../../docs/testing.md")]
mod testing {}

#[cfg(doctest)]
#[doc = include_str!("../../docs/swaps.md")]
mod swaps {}

#[cfg(doctest)]
#[doc = include_str!("../../docs/wallets.md")]
mod wallets {}

#[cfg(doctest)]
#[doc = include_str!("../../docs/catalogue.md")]
mod catalogue {}

#[cfg(doctest)]
#[doc = include_str!("../../docs/archives.md")]
mod archives {}

#[cfg(doctest)]
#[doc = include_str!("../../docs/pipeline.md")]
mod pipeline {}
