//! Lifecycles that bring their own fault: a partition or a pause longer than the Lease, silence, and a full disk.

use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use finale_apis::names;
use serde_json::json;

use super::outside::RUN;
use super::promises::{Promise, Verdict};
use super::proxy::Line;
use super::replica::Program;
use super::scenarios::{Scenario, THING, create_run, create_thing};
use super::trial::{Trial, reason};

pub const OUTAGES: [Scenario; 7] = [
    Scenario { name: "ansible/pause-in-apply", program: Program::Finale, play: pause_in_apply },
    Scenario { name: "ansible/pause-in-teardown", program: Program::Finale, play: pause_in_teardown },
    Scenario { name: "thing/silent-connections", program: Program::Things, play: silent_connections },
    Scenario { name: "ansible/partition-in-apply", program: Program::Finale, play: partition_in_apply },
    Scenario { name: "ansible/full-disk", program: Program::FinaleOnSmallDisk, play: full_disk },
    Scenario { name: "thing/partition-in-update", program: Program::Things, play: partition_in_update },
    Scenario { name: "thing/partition-in-delete", program: Program::Things, play: partition_in_delete },
];

/// Cuts the first replica off, and waits until a standby has the Lease.
fn partition(trial: &mut Trial<'_>) -> Verdict {
    trial.add_replica();
    trial.replicas[0].set_line(Line::Partitioned);
    let holder = trial.scene.history().tenures.last().unwrap()[0].clone();
    trial.until_history("the standby takes over", |history| history.tenures.last().unwrap()[0] != holder)
}

/// Ends the partition and stops the standby, so that the first replica has to come back to work.
fn heal(trial: &mut Trial<'_>) -> Verdict {
    let mut standby = trial.replicas.pop().unwrap();
    standby.ask_to_stop();
    crate::support::eventually("the standby stops", || standby.has_exited());
    let tenures = trial.scene.history().tenures.len();
    trial.replicas[0].set_line(Line::Open);
    trial.until_history("the first replica is back", |history| history.tenures.len() > tenures)
}

/// If the apply outlived its Lease, it would make its folder after the standby has released the object.
fn partition_in_apply(trial: &mut Trial<'_>) -> Verdict {
    trial.scene.outside.hold_runs("present", true);
    create_run(trial)?;
    trial.until_history("the apply has begun", |history| history.calls == 1)?;
    trial.delete(RUN);
    partition(trial)?;
    Promise::NoLeak.requires(!trial.replicas[0].has_a_run_at_work(), "the apply goes on beside the standby")?;
    trial.until_released(RUN)?;
    trial.scene.outside.hold_runs("present", false);
    heal(trial)
}

/// The control plane is away for the holder and a standby alike. It comes back for the standby first.
fn pause(trial: &mut Trial<'_>, seconds: u64) -> Verdict {
    let tenures = trial.scene.history().tenures.len();
    trial.add_replica();
    trial.until("a second replica stands by", |trial| trial.replicas[1].log().contains("standing by"))?;
    trial.replicas.iter().for_each(|replica| replica.set_line(Line::Partitioned));
    let since = Instant::now();
    for (replica, away) in [(1, seconds - 2), (0, seconds)] {
        trial.until("the pause is over", |_| since.elapsed() >= Duration::from_secs(away))?;
        Promise::NoLeak.requires(!trial.replicas[0].has_a_run_at_work(), "a run goes on without the Lease")?;
        trial.replicas[replica].set_line(Line::Open);
    }
    trial.until("the run is resumed", |trial| trial.replicas[0].has_a_run_at_work())?;
    Promise::Finishes.requires(trial.scene.history().tenures.len() == tenures, "the Lease has changed hands")
}

fn pause_in_apply(trial: &mut Trial<'_>) -> Verdict {
    trial.scene.outside.hold_runs("present", true);
    create_run(trial)?;
    trial.until_history("the apply has begun", |history| history.calls == 1)?;
    pause(trial, 60)?;
    trial.scene.outside.hold_runs("present", false);
    trial.until_ready(RUN, 1)?;
    Promise::Finishes.requires(trial.scene.history().calls == 1, "the apply was cut short, and ran again")?;
    trial.delete(RUN);
    Ok(())
}

/// With no change of the Lease's holder, the referee excuses no second teardown.
fn pause_in_teardown(trial: &mut Trial<'_>) -> Verdict {
    trial.scene.outside.hold_runs("absent", true);
    create_run(trial)?;
    trial.until_ready(RUN, 1)?;
    trial.delete(RUN);
    trial.until_history("the teardown has begun", |history| history.calls == 2)?;
    pause(trial, 20)?;
    trial.scene.outside.hold_runs("absent", false);
    Ok(())
}

/// Only its watch can tell the provider of the deletion.
fn silent_connections(trial: &mut Trial<'_>) -> Verdict {
    let thing = create_thing(trial, THING, json!({}))?;
    trial.world.annotate(&thing, names::PAUSED, Some("true"));
    trial.until_status(THING, "is paused", |status| reason(status, names::SYNCED) == "ReconcilePaused")?;
    trial
        .until_history("its last write has landed", |history| history.count("event-thing-ReconciliationPaused") > 0)?;
    trial.replicas[0].silence_connections();
    trial.delete(THING);
    trial.world.annotate(&thing, names::PAUSED, None);
    Ok(())
}

fn partition_in_update(trial: &mut Trial<'_>) -> Verdict {
    let thing = create_thing(trial, THING, json!({}))?;
    trial.scene.outside.hold_calls("update", THING, true);
    trial.world.edit(&thing, json!({"size": "2"}));
    trial.until_history("the update has begun", |history| history.calls == 2)?;
    trial.delete(THING);
    partition(trial)?;
    trial.until_released(THING)?;
    trial.scene.outside.hold_calls("update", THING, false);
    heal(trial)
}

fn partition_in_delete(trial: &mut Trial<'_>) -> Verdict {
    create_thing(trial, THING, json!({}))?;
    trial.scene.outside.hold_calls("delete", THING, true);
    trial.delete(THING);
    trial.until_history("the delete has begun", |history| history.calls == 2)?;
    partition(trial)?;
    trial.until_history("the standby repeats the delete", |history| history.calls == 3)?;
    trial.scene.outside.hold_calls("delete", THING, false);
    trial.until_released(THING)?;
    heal(trial)
}

/// The disk is full before the first run, in the middle of an apply, and before the teardown.
fn full_disk(trial: &mut Trial<'_>) -> Verdict {
    let tells_of_it = |status: &serde_json::Value| status.to_string().contains("No space left on device");
    trial.until_history("the provider has started", |history| !history.tenures.is_empty())?;
    let filler = fill(trial);
    trial.scene.outside.hold_runs("present", true);
    create_run(trial)?;
    trial.until_status(RUN, "tells of the full disk", tells_of_it)?;
    std::fs::remove_file(filler).unwrap();

    trial.until_history("the apply has begun", |history| history.calls == 1)?;
    let filler = fill(trial);
    trial.scene.outside.hold_runs("present", false);
    trial.until_status(RUN, "has ended its apply", |status| {
        status["atProvider"]["lastRun"]["finishedAt"].is_string() && reason(status, names::READY) != "Creating"
    })?;
    std::fs::remove_file(filler).unwrap();
    trial.until_ready(RUN, 1)?;

    // A run first removes the files of the last, which would make just enough room.
    let disk = trial.replicas[0].work_dir().unwrap();
    std::fs::remove_dir_all(disk.join(trial.scene.history().saved[RUN]["metadata"]["uid"].as_str().unwrap())).unwrap();
    let filler = fill(trial);
    trial.delete(RUN);
    trial.until_status(RUN, "is blocked by the full disk", |status| tells_of_it(&status["deletion"]["blockedBy"]))?;
    std::fs::remove_file(filler).unwrap();
    Ok(())
}

/// Takes all free space, and returns the file that has it.
fn fill(trial: &Trial<'_>) -> PathBuf {
    let path = trial.replicas[0].work_dir().unwrap().join("filler");
    let written = std::fs::File::create(&path).unwrap().write_all(&vec![0; 16 << 20]);
    assert_eq!(written.unwrap_err().kind(), ErrorKind::StorageFull);
    path
}
