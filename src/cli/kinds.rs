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
fn each_crd_has_a_kind_of_its_scope() {
    let kinds = MANAGED.iter().chain(&*CONFIGS).chain(&*USAGES);
    let kinds = kinds.map(|it| (it.resource.group.clone(), it.resource.kind.clone(), it.is_namespaced));
    let crds =
        finale_apis::crds().into_iter().map(|it| (it.spec.group, it.spec.names.kind, it.spec.scope == "Namespaced"));
    assert_eq!(std::collections::BTreeSet::from_iter(kinds), crds.collect());
}
