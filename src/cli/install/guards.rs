//! The reasons to refuse an install before it has changed anything.

use kube::api::DynamicObject;
use kube::{Client, ResourceExt};

use super::{Options, rights};
use crate::cli::instance::{Abandoned, INSTANCE_LABEL, Installed, Part, Stranded, crossplane_owner};
use crate::cli::kinds;
use crate::k8s::{ApiError, Key};
use crate::managed::resource::Choice;
use crate::provider::binding;
use crate::{ansible, dependents};

#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error(
        "the instance in namespace {namespace} already serves {scope}, and two must not serve one object. \
         To upgrade that one, pass --namespace {namespace}; to have both, give each its own --watch-namespace"
    )]
    Overlap { namespace: String, scope: String },
    #[error(
        "the instance runs with {0}, and without it may tear down what it now retains. \
         Pass it again, or drop it with --force"
    )]
    ForgottenFlag(&'static str),
    #[error("with this --watch-namespace, {0}")]
    Stranded(Stranded),
    #[error(
        "the instance has the rights of {0}, and without them may be unable to tear down {1}. \
         Pass it again, or drop it with --force"
    )]
    ForgottenRights(&'static str, String),
    #[error(
        "the instance belongs to Helm's release {0}, whose next upgrade would undo this one. \
         Use `helm upgrade`, or go on with --force"
    )]
    OwnedByHelm(String),
    #[error("namespace {0} does not exist; correct it, or: kubectl create namespace {0}")]
    NoNamespace(String),
    #[error("{0} is being deleted; install once it is gone")]
    Terminating(Key),
    #[error(
        "{0} belongs to Crossplane's {1}, which already serves these objects. \
         Set spec.package of its Provider to Finale's package instead"
    )]
    OwnedByCrossplane(Key, String),
    #[error(
        "{0} exists without the label {INSTANCE_LABEL}={1}, so it is someone else's. \
         Choose another --namespace, or add that label to hand it over"
    )]
    Unlabelled(Key, String),
    #[error(transparent)]
    Api(#[from] ApiError),
}

/// Holds the options against the other instances, and against what this one was until now.
///
/// Returns the ProviderConfigs that it would stop serving.
pub(super) async fn check_instances(client: &Client, options: &Options, force: bool) -> Result<Vec<Key>, Refusal> {
    let mut dropped = Vec::new();
    for installed in Installed::list(client).await? {
        let (scope, is_this_one) = (installed.scope(), installed.namespace == options.namespace);
        // Instances share no Lease and no records, so two would each run an object's playbook.
        if !is_this_one && options.scope().overlaps(scope) {
            return Err(Refusal::Overlap { scope: scope.to_string(), namespace: installed.namespace });
        }
        if is_this_one && !force {
            check_upgrade(client, options, &installed).await?;
        }
        if is_this_one && !options.scope().covers(scope.0) {
            // Only for a hint, which must not stand in the way of --force.
            let configs = Abandoned::find(client, scope, &[options.scope()]).await.unwrap_or_default();
            dropped = [configs.unused, configs.used].concat();
        }
    }
    Ok(dropped)
}

async fn check_upgrade(client: &Client, options: &Options, before: &Installed) -> Result<(), Refusal> {
    if let Some(release) = &before.helm_release {
        return Err(Refusal::OwnedByHelm(release.clone()));
    }
    check_policies(options, before)?;
    let scope = before.scope();
    if !options.scope().covers(scope.0)
        && let Some(stranded) = scope.stranded(client, &*kinds::MANAGED, Some(options.scope())).await?
    {
        return Err(Refusal::Stranded(stranded));
    }
    // These flags show only in the roles. Any AnsibleRun may have a Job on record, which only its record tells.
    let parts = options.instance().parts(client).await?;
    let had = |verb, resource| parts.iter().any(|part| rights::allows(&part.object.data, verb, resource));
    let flags = [
        ("--jobs", !options.jobs && had("create", "jobs"), &ansible::kinds()[..]),
        ("--dependent-sets", !options.dependent_sets && had("impersonate", "serviceaccounts"), &[dependents::kind()]),
    ];
    for (flag, is_dropped, kinds) in flags {
        if is_dropped && let Some(stranded) = scope.stranded(client, kinds, None).await? {
            return Err(Refusal::ForgottenRights(flag, stranded.names));
        }
    }
    Ok(())
}

/// A flag that is forgotten in an upgrade must not turn a deletion that retains into one that destroys.
fn check_policies(options: &Options, before: &Installed) -> Result<(), Refusal> {
    let retained = before.value_of("--deletion-policy").is_some_and(|policy| policy.parse() == Ok(Choice::Retain));
    if retained && options.deletion_policy != Choice::Retain {
        Err(Refusal::ForgottenFlag("--deletion-policy retain"))
    } else if before.args.iter().any(|arg| arg == "--namespace-policy") && !options.namespace_policy {
        Err(Refusal::ForgottenFlag("--namespace-policy"))
    } else {
        Ok(())
    }
}

/// What the cluster has under a part's name, if the part may be written over that.
pub(super) async fn existing(
    client: &Client,
    options: &Options,
    part: &Part,
) -> Result<Option<DynamicObject>, Refusal> {
    let Some(live) = part.live(client).await? else { return Ok(None) };
    // The provider keeps such a binding for the objects of its namespace.
    let is_held = live.finalizers().iter().any(|name| name == binding::FINALIZER);
    if live.metadata.deletion_timestamp.is_some() && !is_held {
        return Err(Refusal::Terminating(part.key()));
    }
    if let Some(package) = crossplane_owner(&live.metadata) {
        return Err(Refusal::OwnedByCrossplane(part.key(), package));
    }
    let instance = options.instance();
    if instance.owns(&part.object) && !instance.owns(&live) {
        return Err(Refusal::Unlabelled(part.key(), options.namespace.clone()));
    }
    Ok(Some(live))
}
