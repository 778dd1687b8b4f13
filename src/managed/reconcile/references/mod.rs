//! `spec.references`: a referrer is created after its targets, takes values from them, and is torn down first.
//!
//! A referrer saves a claim and then reads its target live. A terminating target lists claims live before its
//! teardown. Whichever comes second sees the other. A restore loses claims, so the spec of a referrer that has started
//! holds its targets too.

mod applied;
mod referrers;
mod resolve;
mod target;

pub(super) use self::applied::{applied_values, note_earlier};
pub(super) use self::referrers::referrers;
pub(super) use self::resolve::{Resolved, Unresolved, resolve};
pub(super) use self::target::ReferenceError;
