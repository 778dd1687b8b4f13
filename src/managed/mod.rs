//! The managed-resource framework: one reconciler for every kind, which knows nothing of what it manages.
//!
//! To manage a kind of your own, implement [`ExternalClient`] and [`Connector`], and give both to a
//! [`Provider`](crate::provider::Provider). `examples/folders.rs` is a whole one.
//!
//! The framework owns the finalizer. It goes only after [`ExternalClient::observe`] answered
//! [`Observation::Absent`] and that was saved, or after the user chose to retain the resource.

pub(crate) mod api;
mod client;
mod connection;
pub(crate) mod controller;
mod deadline;
mod deletion;
pub(crate) mod events;
mod guards;
mod handle;
mod index;
mod journal;
mod keep;
mod kind;
pub(crate) mod metrics;
pub(crate) mod object;
mod outcome;
pub(crate) mod outputs;
mod pace;
mod pass;
pub(crate) mod phrases;
pub(crate) mod policy;
mod record;
pub(crate) mod references;
mod rest;
pub(crate) mod retry;
pub(crate) mod shard;
mod sweep;
mod teardown_ready;
pub(crate) mod term;
pub(crate) mod text;
mod tolerant;
mod turns;
mod usage;
pub(crate) mod watch;
mod worker;

pub use client::{Connector, Deleted, Error, ExternalClient, Intent, LastDelete, Observation, Presence};
pub use deadline::Deadline;
pub use finale_apis::{Blocker, Evidence};
pub use journal::Journal;
pub use kind::Kind;
pub(crate) use kind::Predecessor;
pub use object::Object;
pub(crate) use outcome::INVALID_SPEC;
pub use references::ReferenceValue;
pub(crate) use rest::{Noticed, Reads};
pub(crate) use tolerant::Tolerant;
