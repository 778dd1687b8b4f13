//! The Kubernetes API types of Finale. This crate does no I/O.
//!
//! Doc comments on fields become the descriptions that `kubectl explain` shows.

pub mod ansible;
mod condition;
mod crds;
mod deletion;
pub mod dependents;
mod duration;
mod managed;
mod selector;

pub use condition::Condition;
pub use crds::crds;
pub use deletion::{Blocker, DeleteOutcome, Deletion, Evidence, Phase};
pub use duration::parse_duration;
pub use managed::{
    Claim, ClusterSpec, DeletionPolicy, ManagedStatus, ManagementAction, NamespacedSpec, Reference, names,
};
pub use selector::{KeySelector, LocalKeySelector, LocalName, QualifiedName};

fn any_object(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}
