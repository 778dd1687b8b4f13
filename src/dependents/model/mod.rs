//! What a set wants, has and owns, as values. Nothing here reads the cluster, and only the ledger saves itself.

pub(super) mod blanks;
pub(super) mod crds;
pub(super) mod entry;
mod error;
#[cfg(test)]
mod formats;
mod health;
pub(super) mod heir;
pub(super) mod job;
pub(super) mod ledger;
mod ownership;
pub(super) mod replace;
pub(super) mod row;
pub(super) mod spec;
mod state;
mod substitute;
pub(super) mod usage;
pub(super) mod validate;

pub(super) use self::error::{Cause, SetError, retain_rows};
pub(super) use self::health::Health;
pub(super) use self::ledger::Ledger;
pub(super) use self::ownership::{AllSets, OwnedBy, Ownership, is_offered};
pub(super) use self::row::Stage;
pub(super) use self::spec::{Content, Desired};
pub(super) use self::state::State;
