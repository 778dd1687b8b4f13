//! The reasons to refuse an install before it has changed anything.

use kube::api::DynamicObject;
use kube::{Client, ResourceExt};

use super::Options;
use crate::cli::instance::{INSTANCE_LABEL, Installed, Part, Stranded};
use crate::k8s::{ApiError, Key};
use crate::managed::resource::Choice;
use crate::provider::binding;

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
pub(super) async fn check_instances(client: &Client, options: &Options, force: bool) -> Result<(), Refusal> {
    for installed in Installed::list(client).await? {
        let (scope, is_this_one) = (installed.scope(), installed.namespace == options.namespace);
        // Instances share no Lease and no records, so two would each run an object's playbook.
        if !is_this_one && options.scope().overlaps(scope) {
            return Err(Refusal::Overlap { scope: scope.to_string(), namespace: installed.namespace });
        }
        if is_this_one && !force {
            check_policies(options, &installed)?;
            if !options.scope().covers(scope.0)
                && let Some(stranded) = scope.stranded(client, Some(options.scope())).await?
            {
                return Err(Refusal::Stranded(stranded));
            }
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
    let mut controllers = live.owner_references().iter().filter(|owner| owner.controller == Some(true));
    if let Some(package) = controllers.find(|owner| owner.api_version.starts_with("pkg.crossplane.io/")) {
        return Err(Refusal::OwnedByCrossplane(part.key(), format!("{} {}", package.kind, package.name)));
    }
    let instance = options.instance();
    if instance.owns(&part.object) && !instance.owns(&live) {
        return Err(Refusal::Unlabelled(part.key(), options.namespace.clone()));
    }
    Ok(Some(live))
}
