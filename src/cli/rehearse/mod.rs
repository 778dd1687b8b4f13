//! `finale rehearse`: manifests go from creation to a proven deletion in a sandbox, while the user watches.
//!
//! `requests` does the I/O with the cluster, `timeline` with the terminal, and `delivery` with programs that read the
//! result. What a status means, when to stop waiting and how it ended are pure functions, in `narration`, `tracked`,
//! `progress` and `outcome`. `report` and `junit` lay the outcome out.

mod delivery;
mod junit;
mod manifest;
mod narration;
mod outcome;
mod progress;
mod provider;
mod report;
mod requests;
#[cfg(test)]
mod tests;
mod timeline;
mod tracked;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use futures::StreamExt;
use futures::stream::BoxStream;
use tokio::signal::unix::SignalKind;

use super::{Failure, signals};
use crate::sandbox::Sandbox;
use crate::text;
use delivery::{JunitFile, Output};
use outcome::{Outcome, Stop};
use progress::{Change, Progress};
use timeline::Timeline;

/// How long the provider gets to stop its runs by itself.
const GRACE: Duration = Duration::from_secs(5);
/// How often to look at the clock, and at the sandbox's processes, while nothing is reported.
const TICK: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
#[command(after_help = "Roles are looked for in ./roles too.\n\nExit status: 0 if every deletion was confirmed, \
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
    /// The format of the result. With json, the timeline goes to standard error
    #[arg(long, short, value_name = "FORMAT", default_value = "text")]
    output: Output,
    /// Write the result to this file too, as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    #[command(flatten)]
    allowed: super::serve::AllowedPaths,
}

pub(super) async fn run(args: Args) -> Result<(), Failure> {
    let start = Instant::now();
    let fail = |failure, junit| delivery::deliver(Outcome::failed(failure, start.elapsed()), args.output, junit);
    let junit = match args.junit.as_deref().map(JunitFile::claim).transpose() {
        Ok(junit) => junit,
        Err(failure) => return fail(failure, None),
    };
    let mut rehearsal = match set_up(&args).await {
        Ok(rehearsal) => rehearsal,
        Err(failure) => return fail(failure, junit.as_ref()),
    };
    let ending = rehearsal.apply_and_delete(args.keep).await;
    // Whatever went wrong, the user must learn what may remain.
    let outcome = Outcome::judge(&rehearsal.progress, ending, start, Instant::now());
    rehearsal.timeline.conclude(&report::lines(&outcome.objects));
    let exit = delivery::deliver(outcome, args.output, junit.as_ref());
    rehearsal.sandbox.stop(provider::NAME, GRACE).await;
    exit
}

/// Starts a sandbox, with the manifests and the provider in it.
async fn set_up(args: &Args) -> Result<Rehearsal, Failure> {
    let mut manifests = manifest::read(&args.files).map_err(Failure::bad_input)?;
    if !args.files.is_empty() && !args.yes {
        ask_consent(&manifests)?;
    }

    let timeline = Timeline { start: Instant::now(), is_on_stderr: args.output == Output::Json };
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
    provider::start(&mut sandbox, &args.allowed.paths)?;

    let changes = requests::watch(&client);
    Ok(Rehearsal { sandbox, client, changes, timeline, progress, interrupts, interrupted: false })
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
        self.timeline.conclude(&report::lines(&outcome::objects(&self.progress, Instant::now())));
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
    match super::ask(&format!("Only the cluster is a sandbox: {warning}.\nApply them, and then tear them down?")) {
        None => Err(Failure::bad_input(format!("{warning}; with no terminal to ask at, pass --yes to allow it"))),
        Some(true) => Ok(()),
        Some(false) => Err(Failure::new("nothing was run")),
    }
}

/// Shell commands with which to look inside.
fn directions(sandbox: &Sandbox) -> String {
    let kubectl = which::which_in("kubectl", Some(sandbox.path()), ".").unwrap_or(PathBuf::from("kubectl"));
    format!(
        "export KUBECONFIG={}\n{} get events --all-namespaces\nless {}",
        sandbox.kubeconfig().display(),
        kubectl.display(),
        sandbox.log(provider::NAME).display(),
    )
}
