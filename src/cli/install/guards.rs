//! The reasons to refuse an install before it has changed anything.

use kube::ResourceExt;
use kube::api::DynamicObject;

use super::Options;
use crate::cli::instance::{INSTANCE_LABEL, Installed, Part};
use crate::managed::resource::Choice;
use crate::provider::binding;

/// Instances share no Lease and no records, so two would each run an object's playbook.
pub(super) fn check_neighbour(options: &Options, neighbour: &Installed) -> Result<(), String> {
    if !options.scope().overlaps(neighbour.scope()) {
        return Ok(());
    }
    let (namespace, scope) = (&neighbour.namespace, neighbour.scope());
    Err(format!(
        "the instance in namespace {namespace} already serves {scope}, and two must not serve one object. \
         To upgrade that one, pass --namespace {namespace}; to have both, give each its own --watch-namespace"
    ))
}

/// A flag that is forgotten in an upgrade must not turn a deletion that retains into one that destroys.
pub(super) fn check_policies(options: &Options, before: &Installed) -> Result<(), String> {
    let retained = before.value_of("--deletion-policy").is_some_and(|policy| policy.parse() == Ok(Choice::Retain));
    let flag = if retained && options.deletion_policy != Choice::Retain {
        "--deletion-policy retain"
    } else if before.args.iter().any(|arg| arg == "--namespace-policy") && !options.namespace_policy {
        "--namespace-policy"
    } else {
        return Ok(());
    };
    Err(format!(
        "the instance runs with {flag}, and without it may tear down what it now retains. \
         Pass it again, or drop it with --force"
    ))
}

/// Whether it is a binding that the provider keeps for the objects of its namespace.
fn is_held(live: &DynamicObject) -> bool {
    live.finalizers().iter().any(|name| name == binding::FINALIZER)
}

/// Whether a part may be written over what the cluster has under its name.
pub(super) fn check_existing(options: &Options, part: &Part, live: &DynamicObject) -> Result<(), String> {
    if live.metadata.deletion_timestamp.is_some() && !is_held(live) {
        return Err(format!("{part} is being deleted; install once it is gone"));
    }
    let mut controllers = live.owner_references().iter().filter(|owner| owner.controller == Some(true));
    if let Some(package) = controllers.find(|owner| owner.api_version.starts_with("pkg.crossplane.io/")) {
        return Err(format!(
            "{part} belongs to Crossplane's {} {}, which already serves these objects. \
             Set spec.package of its Provider to Finale's package instead",
            package.kind, package.name
        ));
    }
    let instance = options.instance();
    if instance.owns(&part.object) && !instance.owns(live) {
        return Err(format!(
            "{part} exists without the label {INSTANCE_LABEL}={}, so it is someone else's. \
             Choose another --namespace, or add that label to hand it over",
            options.namespace
        ));
    }
    Ok(())
}
