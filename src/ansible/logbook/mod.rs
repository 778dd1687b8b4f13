//! The logbook: a Secret beside an object, with what its commands show and its status has no room for.
//!
//! Users may edit it, so the provider decides nothing by it, and unpacks nothing from it.

mod pages;
mod writer;

pub(crate) use self::pages::{
    Diff, FOOTPRINT, Listed, Listing, Log, OnDeletion, PLAN, PlanPage, PlanStep, TYPE, log_key, unpack,
};
pub(super) use self::writer::Logbook;

/// While a run is under way, the logbook is written at least this often. So its silence tells of a provider that has stopped.
pub(crate) const LONGEST_SILENCE: std::time::Duration = std::time::Duration::from_secs(45);
