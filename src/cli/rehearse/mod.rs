//! `finale rehearse`: manifests go from creation to a proven deletion in a sandbox, while the user watches.
//!
//! `stage` does the I/O with the sandbox, and `timeline` with the terminal. What a status means, when to stop waiting
//! and what to report are pure functions, in `narration`, `subject`, `progress` and `report`.

mod manifest;
mod narration;
mod progress;
mod report;
mod stage;
mod subject;
mod timeline;

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use futures::StreamExt;
use futures::stream::{self, BoxStream};
use tokio::signal::unix::{SignalKind, signal};

use super::{Failure, kinds};
use progress::Progress;
use stage::Stage;
use timeline::{Line, Timeline, Tone};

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

    let timeline = Timeline::start();
    timeline.tell(&Line::new(Tone::Step, "Sandbox", "starting a Kubernetes control plane on this machine"));
    let mut stage = Stage::boot().await?;
    if args.files.is_empty() {
        manifests = manifest::example(&stage.folder().join("hello")).map_err(Failure::new)?;
    }
    // No playbook runs before the provider starts, so a manifest that is refused here leaves nothing half done.
    let progress = Progress::new(&stage.apply(&manifests).await?, Instant::now());
    let interrupts = interrupts().map_err(|error| Failure::new(format!("cannot listen for Ctrl-C: {error}")))?;
    stage.start_provider(&args.allowed.paths)?;

    let mut rehearsal = Rehearsal { stage, timeline, progress, interrupts, interrupted: false };
    let verdict = rehearsal.perform(args.keep).await;
    rehearsal.stage.close().await;
    verdict
}

struct Rehearsal {
    stage: Stage,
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
    async fn perform(&mut self, keep: bool) -> Result<(), Failure> {
        let played = self.play(keep).await;
        // Whatever went wrong, the user must learn what may remain.
        self.report();
        let applies = played?;
        report::verdict(&self.progress).map_err(Failure::new)?;
        match applies {
            Stop::Reached => Ok(()),
            Stop::Interrupted => Err(Failure::new("the rehearsal was interrupted")),
        }
    }

    /// Returns how the wait for Ready ended.
    async fn play(&mut self, keep: bool) -> Result<Stop, Failure> {
        self.announce("Apply", format!("waiting for {} to be Ready", self.progress.roll_call()));
        let applies = self.follow(Progress::applies_are_over).await?;
        if applies == Stop::Interrupted {
            self.interrupted = true;
            self.announce("Interrupted", "tearing down once the current run ends; Ctrl-C again gives up");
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
            self.announce(
                "Delete",
                format!("waiting for proof that the work of {} is gone", self.progress.roll_call()),
            );
        }
        self.stage.delete_managed_objects().await?;
        while self.follow(Progress::deletions_are_over).await? == Stop::Interrupted && !self.interrupted {
            self.interrupted = true;
            self.announce("Interrupted", "letting the teardown finish; Ctrl-C again gives up");
        }
        Ok(())
    }

    /// Lets the user look around, and repair a blocked teardown, with the timeline still running.
    async fn stay_up(&mut self) -> Result<(), Failure> {
        self.report();
        self.announce("Keep", format!("the sandbox stays up until Ctrl-C\n{}", self.stage.directions()));
        self.follow(|_, _| false).await?;
        self.interrupted = true;
        Ok(())
    }

    /// Narrates what happens to the objects until the goal is reached, or the user interrupts.
    async fn follow(&mut self, is_reached: fn(&Progress, Instant) -> bool) -> Result<Stop, Failure> {
        while !is_reached(&self.progress, Instant::now()) {
            tokio::select! {
                _ = self.interrupts.next() => return Ok(Stop::Interrupted),
                news = self.stage.news(TICK) => {
                    for line in news?.into_iter().flat_map(|news| self.progress.hear(news, Instant::now())) {
                        self.timeline.tell(&line);
                    }
                }
            }
        }
        Ok(Stop::Reached)
    }

    fn announce(&self, label: &str, text: impl Into<String>) {
        self.timeline.tell(&Line::new(Tone::Step, label, text));
    }

    fn report(&self) {
        timeline::conclude(&report::findings(&self.progress));
    }
}

/// The sandbox stands in for the cluster, but nothing stands in for the hosts.
fn ask_consent(manifests: &[manifest::Manifest]) -> Result<(), Failure> {
    let managed = manifests.iter().filter(|manifest| manifest.is_managed());
    let names = managed.map(ToString::to_string).collect::<Vec<_>>().join(", ");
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

/// Ctrl-C, a `kill`, or a terminal that closes.
fn interrupts() -> io::Result<BoxStream<'static, ()>> {
    let mut streams = Vec::new();
    for kind in [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()] {
        let mut signal = signal(kind)?;
        streams.push(stream::poll_fn(move |context| signal.poll_recv(context)));
    }
    Ok(stream::select_all(streams).boxed())
}
