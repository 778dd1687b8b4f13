//! Why a spec cannot be used.

use finale_apis::ansible::RUN_POLICY;

use crate::ansible::footprint::KeepError;

#[derive(Debug, thiserror::Error)]
pub(in crate::ansible) enum SpecError {
    #[error(
        "spec.publishConnectionDetailsTo is not supported, since Crossplane has dropped external secret stores; \
         use spec.writeConnectionSecretToRef"
    )]
    SecretStore,
    #[error("there is no observe playbook")]
    NoObservePlaybook,
    #[error("spec.forProvider needs exactly one of playbookInline, playbook, playbooks and roles")]
    NotOneContent,
    #[error("spec.forProvider.git needs playbook or playbooks, to say what to run")]
    GitWithoutPlaybook,
    #[error("spec.forProvider.{0} has both playbook and playbookInline; remove one")]
    TwoPlaybooks(&'static str),
    #[error("{0} {1:?} leaves the repository; use a path within it")]
    LeavesRepository(&'static str, String),
    #[error("{0} {1:?} is not namespace.collection.playbook; for a path, set spec.forProvider.git")]
    PathWithoutGit(&'static str, String),
    #[error(
        "spec.forProvider.inventoryPaths are those of a repository; set spec.forProvider.git, or use inventoryInline"
    )]
    InventoryWithoutGit,
    #[error(
        "roles run on the hosts of an inventory, and there is none. To run them in the provider's pod, add to \
         spec.forProvider: inventoryInline: localhost ansible_connection=local"
    )]
    RolesWithoutInventory,
    #[error("the role name {0:?} is not a plain name; put a URL or path in src")]
    RoleName(String),
    #[error("the {what} begins with \"-\", which git would take for an option: {value:?}; correct it")]
    LikeAnOption { what: String, value: String },
    #[error("{0}: {1}")]
    Duration(&'static str, String),
    #[error("teardown.skipHosts: {0:?} is no host pattern; name a host or a group")]
    HostPattern(String),
    #[error(transparent)]
    Keep(#[from] KeepError),
    #[error("the annotation {RUN_POLICY} is {0:?}; write ObserveAndDelete or CheckWhenObserve")]
    RunPolicy(String),
}
