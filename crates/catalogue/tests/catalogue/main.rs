//! Tests of the built-in programs.

mod files;
mod real;
