//! `finale uninstall`: removes one instance, and nothing that a later install would need.

use finale_apis::names::CONFIG_FINALIZER;

use super::cluster::Cluster;
use super::instance::{self, Installed, Instance, Step};
use super::{Failure, kinds, print};
use crate::k8s::Key;
use crate::text;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The namespace that the instance was installed into
    #[arg(long, short, default_value = instance::DEFAULT_NAMESPACE, value_parser = instance::namespace_name)]
    namespace: String,
    /// Go on although objects that it serves hold its finalizer
    #[arg(long)]
    force: bool,
    /// List what would be deleted, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    cluster: Cluster,
}

pub(super) async fn run(args: Args) -> Result<(), Failure> {
    let client = args.cluster.connect().await?;
    let installed = Installed::list(&client).await.map_err(Failure::new)?;
    let parts = Instance { namespace: &args.namespace }.parts(&client).await.map_err(Failure::new)?;
    if parts.is_empty() {
        let others = text::enumerate(installed.iter().map(|other| &other.namespace), 10);
        let others = if installed.is_empty() { others } else { format!(" Namespaces that have one: {others}.") };
        return print(&format!("Namespace {} has no instance, so nothing was deleted.{others}\n", args.namespace));
    }

    // Without its Deployment, an instance already serves nothing.
    let mut configs = Vec::new();
    if let Some(scope) = installed.iter().find(|ours| ours.namespace == args.namespace).map(Installed::scope) {
        if !args.force
            && let Some(refusal) = scope.stranded(&client, None).await.map_err(Failure::new)?
        {
            return Err(Failure::new(format!("nothing was deleted: {refusal}")));
        }
        // Only for a hint, which must not stand in the way of --force.
        configs = scope.holders(&client, &*kinds::CONFIGS, CONFIG_FINALIZER).await.unwrap_or_default();
    }
    if args.dry_run {
        return print(&parts.iter().map(|part| format!("would delete {}\n", part.key())).collect::<String>());
    }
    instance::perform(&client, &parts.into_iter().map(Step::Delete).collect::<Vec<_>>()).await?;
    print(&format!("The CRDs, the records and namespace {} stay.\n{}", args.namespace, held_configs(&configs)))
}

fn held_configs(configs: &[Key]) -> String {
    let Some(first) = configs.first() else { return String::new() };
    format!(
        "Only a provider removes the finalizer {CONFIG_FINALIZER} from {}. To delete one without it, first take \
         that line out:\n  kubectl edit {}\n",
        text::enumerate(configs, 10),
        first.for_kubectl()
    )
}
