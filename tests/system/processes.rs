//! However a run is cut short, it leaves no process, and what it made is still torn down.

use serde_json::{Value, json};

use crate::support::{JOURNALLED, World, eventually, processes_naming, resource};

/// Makes its file, and then hangs in a session of its own, deaf to SIGTERM.
fn lingering_run(world: &World) -> Value {
    let task = "    - name: Linger\n      shell: trap '' TERM; setsid -w tail -f {{ dir }}/journal\n      \
                when: state == 'present' and not ansible_check_mode\n";
    let run = world.run(&format!("{JOURNALLED}{task}"), json!({}));
    eventually("the last task runs", || is_lingering(world));
    run
}

fn is_lingering(world: &World) -> bool {
    world.has("thing") && !processes_naming(&format!("-f\0{}/journal", world.dir.display())).is_empty()
}

fn assert_torn_down(world: &World, run: &Value) {
    world.delete(run);
    let _provider = world.start(&[]);
    assert_eq!(world.confirmed(run), "Removed");
    assert!(world.event(run, "DeletionConfirmed").contains("the history is unknown"));
    assert!(!world.has("thing"));
}

#[test]
fn a_run_dies_with_the_provider() {
    let world = World::new();
    let provider = world.start(&[]);
    let run = lingering_run(&world);
    let script = provider.work_dir.display().to_string();
    world.crash(provider);
    eventually("no process is left", || !is_lingering(&world) && processes_naming(&script).is_empty());
    assert_torn_down(&world, &run);
}

#[test]
fn a_run_dies_with_its_supervisor_and_leaves_no_temporary_file() {
    let world = World::new();
    let (temporary, work) = (world.scratch("tmp"), tempfile::tempdir_in("/tmp").unwrap());
    let provider = world.start_with(|command| {
        command.args(["--executor", "cold"]).env("TMPDIR", &temporary).env("ANSIBLE_REMOTE_TMP", &temporary);
        command.arg("--work-dir").arg(work.path());
    });
    let run = lingering_run(&world);
    world.annotate(&run, finale_apis::names::PAUSED, Some("true"));
    let files = || [&temporary, &work.path().join(".runs")].map(|folder| folder.read_dir().unwrap().count());
    assert_eq!(files(), [0, 1], "the module has its files in the run's folder");
    let supervisor = rustix::process::Pid::from_raw(provider.descendants()[0].id.cast_signed()).unwrap();
    rustix::process::kill_process(supervisor, rustix::process::Signal::KILL).unwrap();
    eventually("no process and no file is left", || !is_lingering(&world) && files() == [0, 0]);
}

#[test]
fn what_a_killed_pod_left_in_tmp_is_cleared_by_the_next_provider_with_its_work_folder() {
    let world = World::new();
    let work = world.scratch("a-work-folder-too-long-for-sockets");
    let start = || world.start(&["--work-dir", work.to_str().unwrap()]);
    let provider = start();
    let note = "    - shell: echo -n $ANSIBLE_SSH_CONTROL_PATH_DIR >{{ dir }}/sockets; tail -f {{ dir }}/journal\n";
    let run = world.run(&format!("{JOURNALLED}{note}"), json!({}));
    eventually("the last task runs", || is_lingering(&world));
    world.annotate(&run, finale_apis::names::PAUSED, Some("true"));
    // All at once, as with a container: none gets to clear up after another.
    provider.signal(rustix::process::Signal::STOP);
    let processes = provider.descendants();
    for signal in [rustix::process::Signal::STOP, rustix::process::Signal::KILL] {
        let ids = processes.iter().rev().filter_map(|process| rustix::process::Pid::from_raw(process.id.cast_signed()));
        ids.for_each(|id| _ = rustix::process::kill_process(id, signal));
    }
    world.crash(provider);
    let sockets = std::path::PathBuf::from(world.read("sockets"));

    let other = world.start(&[]);
    eventually("another has started", || other.log().contains("reconciling shard"));
    assert!(sockets.starts_with("/tmp") && sockets.is_dir(), "{sockets:?}");
    let _provider = start();
    eventually("the folder is gone", || !sockets.exists());
}

#[test]
fn sigterm_ends_a_run_that_outlasts_the_grace_saves_its_result_and_then_releases_the_lease() {
    let world = World::new();
    let mut provider = world.start(&["--shutdown-grace", "100ms"]);
    let run = lingering_run(&world);
    assert!(provider.terminate().success());
    assert!(!is_lingering(&world));
    world.fails_with(&run, "shutting down");
    assert!(world.get(&lease())["spec"]["holderIdentity"].is_null());
    assert_torn_down(&world, &run);
}

#[test]
fn a_timeout_names_the_task_and_leaves_no_process_and_no_zombie() {
    let world = World::new();
    let provider = world.start(&["--timeout", "15s"]);
    let run = lingering_run(&world);
    world.annotate(&run, finale_apis::names::PAUSED, Some("true"));
    let message = world.event(&run, "CannotCreateExternalResource");
    assert!(message.contains(r#"in task "Linger": timed out after 15s"#), "{message}");
    assert!(!is_lingering(&world));
    assert!(provider.has_no_run());
}

#[test]
fn a_provider_that_loses_its_lease_ends_its_runs_and_later_goes_on() {
    let world = World::new();
    let provider = world.start(&[]);
    let run = lingering_run(&world);
    world.patch(&lease(), json!({"spec": {"holderIdentity": "another pod"}}));
    eventually("the run is ended and reaped", || !is_lingering(&world) && provider.has_no_run());
    world.delete(&run);
    world.patch(&lease(), json!({"spec": {"holderIdentity": null}}));
    assert_eq!(world.confirmed(&run), "Removed");
}

#[test]
fn a_run_does_not_outlive_a_provider_that_is_frozen() {
    let world = World::new();
    let provider = world.start(&[]);
    lingering_run(&world);
    provider.signal(rustix::process::Signal::STOP);
    eventually("the run is ended", || !is_lingering(&world));
}

#[test]
fn retain_does_not_wait_for_a_teardown_that_hangs() {
    let world = World::new();
    let provider = world.start(&[]);
    let run = world.ready(world.run(JOURNALLED, json!({})));
    world.write("hold-absent", "");
    world.delete(&run);
    eventually("the teardown has begun", || world.runs("absent") == 1);
    world.annotate(&run, finale_apis::names::DELETION_POLICY, Some("retain"));
    world.gone(&run);
    world.event(&run, "Retained");
    assert!(world.has("thing") && provider.has_no_run());
}

fn lease() -> Value {
    resource("coordination.k8s.io/v1", "Lease", Some(finale::sandbox::NAMESPACE), "finale", json!({}))
}
