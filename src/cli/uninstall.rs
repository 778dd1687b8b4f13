//! `finale uninstall`: removes one instance, and nothing that a later install would need.

use finale_apis::names::CONFIG_FINALIZER;

use super::cluster::Cluster;
use super::instance::{self, Abandoned, Installed, Instance, Scope, Step};
use super::{Failure, kinds, print};
use crate::text;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The namespace that the instance was installed into
    #[arg(long, short, default_value = instance::DEFAULT_NAMESPACE, value_parser = instance::namespace_name)]
    namespace: String,
    /// Go on although objects that it serves hold its finalizer, or Helm has installed it
    #[arg(long)]
    force: bool,
    /// List what would be deleted, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    cluster: Cluster,
}

pub(super) async fn run(Args { namespace, force, dry_run, cluster }: Args) -> Result<(), Failure> {
    let client = cluster.connect().await?;
    let mut others = Installed::list(&client).await.map_err(Failure::new)?;
    // Without its Deployment, an instance already serves nothing.
    let ours = others.extract_if(.., |one| one.namespace == namespace).next();
    if let Some(ours) = ours.as_ref().filter(|_| !force) {
        if let Some(refusal) = ours.scope().stranded(&client, &*kinds::MANAGED, None).await.map_err(Failure::new)? {
            return Err(Failure::new(format!("nothing was deleted: {refusal}")));
        }
        if let Some(release) = ours.helm_release.as_ref().filter(|_| !dry_run) {
            return Err(Failure::new(format!(
                "nothing was deleted: the instance belongs to Helm's release {release}. Remove that, and then run this \
                 again to release the ProviderConfigs:\n  helm uninstall {release} --namespace {namespace}"
            )));
        }
    }

    let parts = Instance { namespace: &namespace }.parts(&client).await.map_err(Failure::new)?;
    // Helm, GitOps or an earlier try may have removed the Deployment, which alone tells the scope.
    let scope = ours.as_ref().map_or(Scope(None), Installed::scope);
    let remaining: Vec<_> = others.iter().map(Installed::scope).collect();
    let configs = match Abandoned::find(&client, scope, &remaining).await {
        Ok(configs) => configs,
        Err(error) if force || ours.is_none() => {
            print(&format!("ProviderConfigs keep their finalizer: {error}\n"))?;
            Abandoned::default()
        }
        Err(error) => return Err(Failure::new(format!("nothing was deleted: {error}"))),
    };

    let ending = if parts.is_empty() {
        let listed = text::enumerate(others.iter().map(|other| &other.namespace), 10);
        let listed = if others.is_empty() { listed } else { format!(" Namespaces that have one: {listed}.") };
        format!("Namespace {namespace} has no instance, so nothing was deleted.{listed}\n")
    } else if dry_run {
        String::new()
    } else {
        format!("The CRDs, the records and namespace {namespace} stay.\n{}", instance::still_held(&configs.used))
    };
    // The releases come last, since a pod would put the finalizer back.
    let releases = configs.to_release().map(|config| Step::Release(config, CONFIG_FINALIZER));
    let steps: Vec<_> = parts.into_iter().map(Step::Delete).chain(releases).collect();
    if dry_run {
        print(&steps.iter().map(|step| format!("would {step}\n")).collect::<String>())?;
    } else {
        instance::perform(&client, &steps).await?;
    }
    print(&ending)
}
