//! Finale: a Crossplane provider whose deletions are proven.

mod ansible;
#[doc(hidden)]
pub mod cli;
mod dependents;
pub mod managed;
pub mod provider;
#[doc(hidden)]
pub mod sandbox;
#[cfg(test)]
mod testing;
