//! Finale: a Crossplane provider whose deletions are proven.

pub mod cli;
