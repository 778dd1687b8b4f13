//! Finale's own kinds.

use std::sync::LazyLock;

use crate::k8s::Kind;
use crate::managed::usage_kind;
use crate::{ansible, dependents};

/// Their objects stand for an external resource, whose deletion is proven.
pub(super) static MANAGED: LazyLock<[Kind; 3]> = LazyLock::new(|| {
    let [of_cluster, of_namespace] = ansible::kinds();
    [of_cluster, of_namespace, dependents::kind()]
});

pub(super) static CONFIGS: LazyLock<[Kind; 3]> = LazyLock::new(|| ansible::config_kinds().map(|(config, _)| config));

pub(super) static USAGES: LazyLock<[Kind; 2]> = LazyLock::new(|| ansible::kinds().each_ref().map(usage_kind));

#[test]
fn no_crd_is_left_out() {
    assert_eq!(MANAGED.len() + CONFIGS.len() + USAGES.len(), finale_apis::crds().len());
}
