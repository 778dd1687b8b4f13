//! The managed-resource framework: one reconciler for every kind, which knows nothing of what it manages.
//!
//! To manage a kind of your own, implement [`ExternalClient`] and [`Connector`], and give both to a
//! [`Provider`](crate::provider::Provider). `examples/folders.rs` is a whole one.
//!
//! The framework owns the finalizer. It goes only after [`ExternalClient::observe`] answered
//! [`Observation::Absent`] and that was saved, or after the user chose to retain the resource.

// Each of these imports only those above it.
pub(crate) mod resource;

mod permits;
mod settings;

mod store;

mod client;

mod context;

mod reconcile;

pub(crate) mod controller;

pub use finale_apis::{Blocker, Evidence};

pub use self::client::{
    Connector, Deadline, Deleted, ExternalClient, Intent, Journal, LastDelete, Observation, Presence,
};
pub(crate) use self::client::{Hold, HoldCause};
pub(crate) use self::context::{Context, Registration, metrics};
pub use self::resource::{Object, ReferenceValue};
pub(crate) use self::settings::{Settings, Shutdown};
pub(crate) use self::store::record::{BEQUEST_LIMIT, Neighbour, References, Removals};
pub(crate) use self::store::{list, usage_kind};
pub use crate::error::Error;
pub use crate::k8s::Kind;
