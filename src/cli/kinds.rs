//! Finale's own kinds.

use std::sync::LazyLock;

use finale_apis::ansible::{cluster, namespaced};
use finale_apis::dependents::DependentSet;

use crate::ansible;
use crate::k8s::Kind;
use crate::managed::usage_kind;

/// Their objects stand for an external resource, whose deletion is proven.
pub(super) static MANAGED: LazyLock<[Kind; 3]> = LazyLock::new(|| {
    [Kind::of::<cluster::AnsibleRun>(), Kind::of::<namespaced::AnsibleRun>(), Kind::of::<DependentSet>()]
});

pub(super) static CONFIGS: LazyLock<[Kind; 3]> = LazyLock::new(|| {
    use namespaced::{ClusterProviderConfig, ProviderConfig};
    [Kind::of::<cluster::ProviderConfig>(), Kind::of::<ProviderConfig>(), Kind::of::<ClusterProviderConfig>()]
});

pub(super) static USAGES: LazyLock<[Kind; 2]> = LazyLock::new(|| ansible::kinds().each_ref().map(usage_kind));

#[test]
fn no_crd_is_left_out() {
    assert_eq!(MANAGED.len() + CONFIGS.len() + USAGES.len(), finale_apis::crds().len());
}
