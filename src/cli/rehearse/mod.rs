//! `finale rehearse`: manifests go from creation to a proven deletion in a sandbox, while the user watches.
//!
//! `requests` does the I/O with the cluster, and `timeline` with the terminal. What a status means, when to stop waiting
//! and what to report are pure functions, in `narration`, `tracked`, `progress` and `report`.

mod manifest;
mod narration;
mod progress;
mod report;
mod requests;
#[cfg(test)]
mod tests;
mod timeline;
mod tracked;

use std::env;
use std::ffi::{OsStr, OsString};
use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use futures::StreamExt;
use futures::stream::BoxStream;
use tokio::signal::unix::SignalKind;

use super::{Failure, signals};
use crate::sandbox::{NAMESPACE, Sandbox};
use crate::text;
use progress::{Change, Progress};
use timeline::Timeline;

const PROVIDER: &str = "provider";
/// How long the provider gets to stop its runs by itself.
const GRACE: Duration = Duration::from_secs(5);
/// How often to look at the clock, and at the sandbox's processes, while nothing is reported.
const TICK: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 if every deletion was confirmed, \
    1 if an apply failed or a deletion was not confirmed, 2 for bad input.")]
pub(super) struct Args {
    /// Manifests in YAML or JSON: AnsibleRuns and DependentSets, and what they use [default: a harmless example]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Run the playbooks for real without asking first
    #[arg(short, long)]
    yes: bool,
    /// Keep the sandbox up afterwards, until Ctrl-C, and print its KUBECONFIG
    #[arg(long)]
    keep: bool,
    #[command(flatten)]
    allowed: super::serve::AllowedPaths,
}

pub(super) async fn run(args: Args) -> Result<(), Failure> {
    let mut manifests = manifest::read(&args.files).map_err(Failure::bad_input)?;
    if !args.files.is_empty() && !args.yes {
        ask_consent(&manifests)?;
    }

    let timeline = Timeline { start: Instant::now() };
    timeline.announce("Sandbox", "starting a Kubernetes control plane on this machine");
    let mut sandbox = Sandbox::start(&finale_apis::crds()).await.map_err(Failure::new)?;
    let client = sandbox.client().await.map_err(Failure::new)?;
    if args.files.is_empty() {
        manifests = manifest::example(&sandbox.folder().join("hello")).map_err(Failure::new)?;
    }
    // No playbook runs before the provider starts, so a manifest that is refused here leaves nothing half done.
    let progress = Progress::new(requests::apply(&mut sandbox, &client, &manifests, args.keep).await?, Instant::now());
    // Ctrl-C, a `kill`, or a terminal that closes.
    let interrupts = signals(&[SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()])?;
    start_provider(&mut sandbox, &args.allowed.paths)?;

    let changes = requests::watch(&client);
    let mut rehearsal = Rehearsal { sandbox, client, changes, timeline, progress, interrupts, interrupted: false };
    let applies = rehearsal.apply_and_delete(args.keep).await;
    // Whatever went wrong, the user must learn what may remain.
    timeline::conclude(&report::lines(&rehearsal.progress));
    rehearsal.sandbox.stop(PROVIDER, GRACE).await;
    let applies = applies?;
    report::verdict(&rehearsal.progress).map_err(Failure::new)?;
    if applies == Stop::Interrupted { Err(Failure::new("the rehearsal was interrupted")) } else { Ok(()) }
}

struct Rehearsal {
    sandbox: Sandbox,
    client: kube::Client,
    changes: BoxStream<'static, Change>,
    timeline: Timeline,
    progress: Progress,
    interrupts: BoxStream<'static, ()>,
    interrupted: bool,
}

/// Why following the objects came to an end.
#[derive(PartialEq)]
enum Stop {
    Reached,
    Interrupted,
}

impl Rehearsal {
    /// Returns how the wait for Ready ended.
    async fn apply_and_delete(&mut self, keep: bool) -> Result<Stop, Failure> {
        self.timeline.announce("Apply", format!("waiting for {} to be Ready", self.progress.summary()));
        let applies = self.follow(Progress::applies_are_over).await?;
        if applies == Stop::Interrupted {
            self.interrupted = true;
            self.timeline.announce("Interrupted", "tearing down once the current run ends; Ctrl-C again gives up");
        }
        self.tear_down().await?;
        if keep && !self.interrupted {
            self.stay_up().await?;
            self.tear_down().await?;
        }
        Ok(applies)
    }

    async fn tear_down(&mut self) -> Result<(), Failure> {
        if self.progress.remaining().next().is_some() {
            let objects = self.progress.summary();
            self.timeline.announce("Delete", format!("waiting for proof that the work of {objects} is gone"));
        }
        requests::delete_managed_objects(&self.client).await.map_err(Failure::new)?;
        while self.follow(Progress::deletions_are_over).await? == Stop::Interrupted && !self.interrupted {
            self.interrupted = true;
            self.timeline.announce("Interrupted", "letting the teardown finish; Ctrl-C again gives up");
        }
        Ok(())
    }

    /// Lets the user look around, and repair a blocked teardown, with the timeline still running.
    async fn stay_up(&mut self) -> Result<(), Failure> {
        timeline::conclude(&report::lines(&self.progress));
        self.timeline.announce("Keep", format!("the sandbox stays up until Ctrl-C\n{}", directions(&self.sandbox)));
        self.follow(|_, _| false).await?;
        self.interrupted = true;
        Ok(())
    }

    /// Narrates what happens to the objects until the goal is reached, or the user interrupts.
    async fn follow(&mut self, is_reached: fn(&Progress, Instant) -> bool) -> Result<Stop, Failure> {
        while !is_reached(&self.progress, Instant::now()) {
            self.sandbox.check().map_err(Failure::new)?;
            tokio::select! {
                _ = self.interrupts.next() => return Ok(Stop::Interrupted),
                Some(change) = self.changes.next() => {
                    self.progress.update(change, Instant::now()).iter().for_each(|line| self.timeline.print(line));
                }
                () = tokio::time::sleep(TICK) => {}
            }
        }
        Ok(Stop::Reached)
    }
}

/// The sandbox stands in for the cluster, but nothing stands in for the hosts.
fn ask_consent(manifests: &[manifest::Manifest]) -> Result<(), Failure> {
    let managed = manifests.iter().filter(|manifest| manifest.is_managed());
    let names = text::enumerate(managed.map(|manifest| &manifest.key), usize::MAX);
    let warning = format!("any playbooks of {names} would run for real, on this machine and the hosts they name");
    if !io::stdin().is_terminal() {
        return Err(Failure::bad_input(format!("{warning}; with no terminal to ask at, pass --yes to allow it")));
    }
    eprint!("Only the cluster is a sandbox: {warning}.\nApply them, and then tear them down? [y/N] ");
    let answer = io::stdin().lines().next().and_then(Result::ok).unwrap_or_default();
    match answer.trim().to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ => Err(Failure::new("nothing was run")),
    }
}

/// Starts this very program as the provider, with no more rights than Crossplane and the package give it.
fn start_provider(sandbox: &mut Sandbox, allowed_paths: &[OsString]) -> Result<(), Failure> {
    let program = env::current_exe().map_err(|error| Failure::new(format!("cannot find this program: {error}")))?;
    let mut provider = Command::new(program);
    provider.args(["--namespace", NAMESPACE]);
    provider.args(["--metrics-bind-address=0", "--log-format=text", "--shutdown-grace=0"]);
    provider.arg("--work-dir").arg(sandbox.folder().join("work"));
    provider.env("FINALE_ALLOW_PATHS", allowed_paths.join(OsStr::new(":")));
    provider.env("KUBECONFIG", sandbox.provider_kubeconfig());
    // Playbooks keep the user's proxy, which cannot lead to the sandbox.
    let exempt = env::var("NO_PROXY").or_else(|_| env::var("no_proxy")).unwrap_or_default();
    provider.env("NO_PROXY", format!("127.0.0.1,{exempt}").trim_end_matches(','));
    sandbox.spawn(PROVIDER, provider).map_err(Failure::new)
}

/// Shell commands with which to look inside.
fn directions(sandbox: &Sandbox) -> String {
    let kubectl = which::which_in("kubectl", Some(sandbox.path()), ".").unwrap_or(PathBuf::from("kubectl"));
    format!(
        "export KUBECONFIG={}\n{} get events --all-namespaces\nless {}",
        sandbox.kubeconfig().display(),
        kubectl.display(),
        sandbox.log(PROVIDER).display(),
    )
}
