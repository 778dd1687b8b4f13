//! The Kubernetes API types of Finale. This crate does no I/O.
//!
//! A managed kind of your own needs [`ClusterSpec`] or [`NamespacedSpec`] in its spec, and [`ManagedStatus`] for its
//! status. Finale's own kinds are in [`ansible`] and [`dependents`], and [`crds()`] gives their definitions.
//!
//! Doc comments on fields become the descriptions that `kubectl explain` shows.

#![allow(rustdoc::broken_intra_doc_links, reason = "in a field's description, brackets are a YAML list or a path")]

pub mod ansible;
mod condition;
mod crds;
mod deletion;
pub mod dependents;
mod duration;
mod managed;
mod reason;
mod selector;

pub use condition::Condition;
pub use crds::{NEVER_PRUNED, crds};
pub use deletion::{Blocker, DeleteOutcome, Deletion, Evidence, Finding, Fix, Phase};
pub use managed::{ClusterSpec, DeletionPolicy, ManagedStatus, ManagementAction, NamespacedSpec, Reference, names};
pub use reason::{BlockReason, EvidenceKind, Risk};
pub use selector::{KeySelector, LocalKeySelector, LocalName, QualifiedName};

// These are for the framework, which is another crate, and no part of the API.
#[doc(hidden)]
pub use {duration::parse_duration, managed::Claim, reason::ConditionReason, reason::EventReason};

fn any_object(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}
