//! `finale why`: what holds an object, and the commands that free it.
//!
//! It only lists objects, in `listing`. All else is pure: `query` reads the arguments, `diagnosis` judges one object,
//! `chain` follows its referrers, `ways` makes the commands, and `tree` and `table` lay out the answer.

mod chain;
mod diagnosis;
mod listing;
mod query;
mod screen;
mod table;
#[cfg(test)]
mod tests;
mod tree;
mod ways;

use serde_json::json;

use self::chain::Chain;
use self::query::Query;
use self::screen::Screen;
use self::ways::Kubectl;
use super::cluster::Cluster;
use super::{Failure, print};
use crate::text;

const JSON_VERSION: u32 = 1;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The object, or only a kind. Without a name: all that is stuck, would block, or would be left behind
    #[arg(value_name = "KIND[/NAME]")]
    kind: Option<String>,
    /// The name, if it does not follow the kind after a slash
    name: Option<String>,
    /// The namespace to look in, beside the cluster-scoped objects [default: the context's]
    #[arg(long, short)]
    namespace: Option<String>,
    /// Look in every namespace
    #[arg(long, short = 'A')]
    all_namespaces: bool,
    #[command(flatten)]
    cluster: Cluster,
    /// The format of the answer
    #[arg(long, short, value_name = "FORMAT", default_value = "text")]
    output: Output,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Output {
    Text,
    Json,
}

pub(super) async fn run(args: Args) -> Result<(), Failure> {
    let query = Query::parse(args.kind.as_deref(), args.name.as_deref()).map_err(Failure::bad_input)?;
    let listing = listing::list(&args).await?;
    let screen = Screen {
        now: text::now(),
        width: terminal_size::terminal_size_of(std::io::stdout()).map(|size| size.0.0.into()),
    };
    let answer = if query.name.is_some() {
        let root = query.the_one(&listing, args.namespace.is_some())?;
        let chain = Chain::follow(root, &listing.objects);
        let kubectl = Kubectl::new(args.cluster.kubeconfig.as_deref(), args.cluster.context.as_deref(), screen.now);
        match args.output {
            Output::Text => tree::render(&chain, &kubectl, &screen),
            Output::Json => {
                let ways = kubectl.ways(&chain, 0..chain.links.len());
                format!("{:#}\n", json!({"version": JSON_VERSION, "objects": chain.links, "ways": ways}))
            }
        }
    } else {
        let objects: Vec<_> = listing.objects.iter().filter(|object| query.matches(object)).collect();
        let diagnoses = table::troubled(&objects);
        match args.output {
            Output::Text => table::render(&diagnoses, objects.len(), &listing.scope, &screen),
            Output::Json => format!("{:#}\n", json!({"version": JSON_VERSION, "objects": diagnoses})),
        }
    };
    print(&answer)
}
