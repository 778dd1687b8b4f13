//! The command line.

mod cluster;
mod findings;
mod install;
mod instance;
mod kinds;
mod listing;
mod logging;
mod package;
mod query;
mod rehearse;
mod runs;
mod screen;
mod serve;
mod style;
mod uninstall;
mod why;

use std::io::IsTerminal;
use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use clap_complete::Shell;
use futures::stream::{self, BoxStream, SelectAll, StreamExt};
use tokio::signal::unix::{SignalKind, signal};

/// A Crossplane provider whose deletions are proven. Without a command, it runs the provider.
#[derive(Parser)]
#[command(name = "finale", version, args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    provider: serve::Args,
}

#[derive(Subcommand)]
enum Command {
    /// Print the CustomResourceDefinitions
    Crds,
    /// Install or upgrade an instance of the provider, without Crossplane
    Install(install::Args),
    /// Remove an instance. CRDs, records and the namespace stay
    Uninstall(uninstall::Args),
    /// Build the Crossplane package, as a `docker save` tarball
    Package(package::Args),
    /// Take manifests from creation to a proven deletion, in a throwaway control plane
    Rehearse(rehearse::Args),
    /// Explain what holds an object or fails its apply, and print the commands that help
    Why(why::Args),
    /// List what an AnsibleRun has made and what a deletion would do to it, its runs, and any plan
    Show(runs::Target),
    /// Print the output of a run
    Logs(runs::logs::Args),
    /// Apply now, and follow the output
    Run(runs::Target),
    /// End an apply after its current task
    Cancel(runs::cancel::Args),
    /// Show the plan that waits, and approve it
    Approve(runs::approve::Args),
    /// Print a script that completes commands and flags in a shell
    #[command(after_help = "For bash, add this to ~/.bashrc:\n  source <(finale completions bash)")]
    Completions {
        /// The shell that will read the script
        shell: Shell,
    },
}

/// Why a command ended without success.
struct Failure {
    exit_code: u8,
    message: String,
}

impl Failure {
    /// The command could not do its work.
    fn new(message: impl ToString) -> Self {
        Self { exit_code: 1, message: message.to_string() }
    }

    /// The command was given something that it cannot work with.
    fn bad_input(message: impl ToString) -> Self {
        Self { exit_code: 2, message: message.to_string() }
    }
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    match run(parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            eprintln!("finale: {}", screen::as_text(&failure.message));
            ExitCode::from(failure.exit_code)
        }
    }
}

/// As a plugin of kubectl it is never the provider, which would start to work on the user's current cluster.
fn parse() -> Cli {
    let program = std::env::args_os().next().unwrap_or_default();
    if Path::new(&program).file_stem().is_none_or(|name| name != "kubectl-finale") {
        return Cli::parse();
    }
    let plugin = clap::Command::new("finale").bin_name("kubectl finale").version(env!("CARGO_PKG_VERSION"));
    let plugin = Command::augment_subcommands(plugin).about("See and steer the objects of Finale");
    let given = plugin.subcommand_required(true).arg_required_else_help(true).get_matches();
    let command = Command::from_arg_matches(&given).unwrap_or_else(|error| error.exit());
    Cli { command: Some(command), ..Cli::parse_from(["finale"]) }
}

#[tokio::main]
async fn run(cli: Cli) -> Result<(), Failure> {
    match cli.command {
        None => serve::run(cli.provider).await,
        Some(Command::Crds) => print(&crds()?),
        Some(Command::Install(args)) => install::run(args).await,
        Some(Command::Uninstall(args)) => uninstall::run(args).await,
        Some(Command::Package(args)) => package::run(args),
        Some(Command::Rehearse(args)) => rehearse::run(args).await,
        Some(Command::Why(args)) => why::run(args).await,
        Some(Command::Show(target)) => runs::show::run(target).await,
        Some(Command::Logs(args)) => runs::logs::run(args).await,
        Some(Command::Run(target)) => runs::apply::run(target).await,
        Some(Command::Cancel(args)) => runs::cancel::run(args).await,
        Some(Command::Approve(args)) => runs::approve::run(args).await,
        Some(Command::Completions { shell }) => print(&completions(shell)),
    }
}

fn crds() -> Result<String, Failure> {
    serde_saphyr::to_string_multiple(&finale_apis::crds()).map_err(Failure::new)
}

fn completions(shell: Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "finale", &mut script);
    String::from_utf8_lossy(&script).into()
}

/// Yields each time that one of these signals comes.
fn signals(kinds: &[SignalKind]) -> Result<BoxStream<'static, ()>, Failure> {
    let mut streams = SelectAll::new();
    for kind in kinds {
        let mut signal = signal(*kind).map_err(|error| Failure::new(format!("cannot listen for signals: {error}")))?;
        streams.push(stream::poll_fn(move |context| signal.poll_recv(context)));
    }
    Ok(streams.boxed())
}

/// Whether the user says yes. None if there is no terminal to ask at.
fn ask(question: &str) -> Option<bool> {
    std::io::stdin().is_terminal().then(|| {
        eprint!("{question} [y/N] ");
        let answer = std::io::stdin().lines().next().and_then(Result::ok).unwrap_or_default();
        matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
    })
}

/// Prints a command's result. A reader that has seen enough, like `head`, is no failure.
fn print(text: &str) -> Result<(), Failure> {
    use std::io::{ErrorKind, Write};
    match anstream::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Failure::new(format!("cannot print: {error}"))),
        _ => Ok(()),
    }
}
