//! AnsibleRun and its ProviderConfigs: cluster-scoped as in provider-ansible, and namespaced as in Crossplane v2.
//!
//! The types that both scopes share take the way to name a Secret's key as a parameter.

pub mod cluster;
mod config;
pub mod namespaced;
mod parameters;
mod runs;
mod source;
mod status;

pub use config::{ConfigStatus, Confinement, Credential, EnvironmentVariable, Runner, Settings, UsageTarget};
pub use parameters::{Approval, Confirm, Git, Leftovers, Observe, Parameters, Role, RoleSource, Teardown};
pub use runs::{Counts, HistoryEntry, Plan, PlannedAction, PlannedChange, RunCause, RunKind, RunResult};
pub use source::{EnvironmentSelector, FileSelector, Source, SourceKind, VarFile, VarFileKind};
pub use status::{AtProvider, Failure, FootprintCounts, LastRun};

/// The annotation that chooses when a playbook is applied: `ObserveAndDelete` or `CheckWhenObserve`.
pub const RUN_POLICY: &str = "ansible.crossplane.io/runPolicy";
/// The annotation that names hosts, with commas between them, whose machine is to be accepted as it now is.
pub const ACCEPT_HOST_KEY: &str = "finale.crossplane.io/accept-host-key";
