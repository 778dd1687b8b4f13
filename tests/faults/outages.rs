//! Lifecycles that bring their own fault: a partition longer than the Lease, and a full disk.

use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use finale_apis::names;
use serde_json::json;

use crate::outside::RUN;
use crate::promises::Verdict;
use crate::proxy::Line;
use crate::replica::Program;
use crate::scenarios::{Scenario, THING, create_run, create_thing};
use crate::trial::{Trial, reason};

pub const OUTAGES: [Scenario; 4] = [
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
    trial.until_released(RUN)?;
    trial.scene.outside.hold_runs("present", false);
    heal(trial)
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
