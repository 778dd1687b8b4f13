//! `finale why`: what holds an object or fails its apply, and the commands that help.
//!
//! It only lists objects. All else is pure: `diagnosis` judges one object, `chain` follows its referrers, `ways` makes
//! the commands, and `tree` and `table` lay out the answer.

mod chain;
mod diagnosis;
mod table;
#[cfg(test)]
mod tests;
mod tree;
mod ways;

use serde_json::json;

use self::chain::Chain;
use self::ways::Kubectl;
use super::listing::{self, Flags, Output};
use super::query::Query;
use super::screen::Screen;
use super::{Failure, print};

const JSON_VERSION: u32 = 1;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The object, or only a kind. Without a name: all that is stuck, fails, would block, or would be left behind
    #[arg(value_name = "KIND[/NAME]")]
    kind: Option<String>,
    /// The name, if it does not follow the kind after a slash
    name: Option<String>,
    #[command(flatten)]
    flags: Flags,
}

pub(super) async fn run(args: Args) -> Result<(), Failure> {
    let query = Query::parse(args.kind.as_deref(), args.name.as_deref()).map_err(Failure::bad_input)?;
    let args = args.flags;
    let (listing, screen) = (listing::list(&args).await?, Screen::of_stdout());
    let answer = if query.name.is_some() {
        let root = query.the_one(&listing, args.namespace.is_some())?;
        let chain = Chain::follow(root, &listing.objects);
        let kubectl = Kubectl::new(&args.cluster, screen.now);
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
