//! The life of a warm process, and what it may hold.

use std::fs::{self, File};
use std::os::unix::fs::{FileExt, OpenOptionsExt};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::starts;
use crate::support::inputs::{credential, local_play, using, var_file};
use crate::support::{JOURNALLED, ProviderProcess, World, eventually, output_of, processes_naming};

fn start(world: &World, flags: &[&str]) -> ProviderProcess {
    world.start(&[&["--executor", "warm"], flags].concat())
}

/// Runs a new object, and returns what a template gives there.
fn look(world: &World, config: &Value, template: &str) -> Value {
    let report = json!({"set_stats": {"data": {"finale_outputs": {"seen": template}}}}).to_string();
    world.outputs(&world.create(using(config, world.manifest(&local_play(&[&report]), json!({})))))["seen"].take()
}

fn kill(process: u32) {
    kill_process(Pid::from_raw(process.cast_signed()).unwrap(), Signal::KILL).unwrap();
}

#[test]
fn one_that_is_idle_goes_with_its_files_and_the_next_run_gets_another() {
    let world = World::new();
    let provider = start(&world, &["--warm-idle-timeout", "1s"]);
    let run = world.ready(world.run(JOURNALLED, json!({})));
    let files = || provider.work_dir.join(".python/warm").read_dir().unwrap().count();
    eventually("nothing is left", || provider.descendants().is_empty() && files() == 0);
    let before = starts(&provider, "warm");
    world.delete(&run);
    assert_eq!(world.confirmed(&run), "Removed");
    assert!(starts(&provider, "warm") > before);
}

#[test]
fn one_that_dies_is_replaced_and_its_run_goes_on() {
    let world = World::new();
    let provider = start(&world, &[]);
    world.write("hold-present", "");
    let run = world.run(JOURNALLED, json!({}));
    eventually("the apply has begun", || world.runs("present") == 1);
    kill(provider.descendants()[0].id);
    world.remove("hold-present");
    let run = world.ready(run);
    assert_eq!(world.runs("present"), 1);

    // Each of the processes that wait for work, in turn.
    let config = world.config(json!({}));
    for position in 0..2 {
        eventually("a run is warm again", || {
            let before = starts(&provider, "warm");
            assert_eq!(look(&world, &config, "{{ 6 * 7 }}"), 42);
            starts(&provider, "warm") > before
        });
        kill(provider.descendants()[position].id);
    }
    world.delete(&run);
    assert_eq!(world.confirmed(&run), "Removed");
    let folders = || provider.work_dir.join(".python/warm").read_dir().unwrap().count();
    eventually("only the living one has a folder", || folders() == 1);
}

#[test]
fn one_is_replaced_when_the_config_is_edited_or_a_package_is_installed() {
    let world = World::new();
    let provider = start(&world, &[]);
    let packages = world.scratch("packages");
    world.write("ansible.cfg", "[defaults]\nforks = 2\n");
    let config = world.config(json!({"vars": [
        {"key": "ANSIBLE_CONFIG", "value": world.dir.join("ansible.cfg")},
        {"key": "PYTHONPATH", "value": packages},
    ]}));
    let forks = || [(); 2].map(|()| look(&world, &config, "{{ ansible_forks }}"));
    assert_eq!(forks(), [2, 2]);
    assert_eq!(starts(&provider, "warm"), 2);
    world.write("ansible.cfg", "[defaults]\nforks = 3\n");
    assert_eq!(forks(), [3, 3]);
    fs::write(packages.join("sitecustomize.py"), "import os; os.environ['ANSIBLE_FORKS'] = '4'").unwrap();
    assert_eq!(forks(), [4, 4]);
    assert_eq!(starts(&provider, "warm"), 4);
}

#[test]
fn no_two_runs_draw_the_same_numbers_or_share_a_temporary_folder() {
    let world = World::new();
    let _provider = start(&world, &[]);
    let template = "{{ [(10 ** 15) | random, range(99) | shuffle, lookup('password', '/dev/null'), \
                    query('random_choice', *range(10 ** 4)) + query('random_choice', *range(10 ** 4)), \
                    lookup('config', 'DEFAULT_LOCAL_TMP')] }}";
    let config = world.config(json!({}));
    let [first, second] = [(); 2].map(|()| look(&world, &config, template));
    (0..5).for_each(|position| assert_ne!(first[position], second[position]));
}

#[test]
fn nothing_of_a_run_stays_in_the_memory_or_the_files_that_the_next_one_starts_from() {
    let world = World::new();
    let provider = start(&world, &[]);
    let word = uuid::Uuid::new_v4().to_string();
    let secret = world.secret(json!({"key": word, "vars": format!("password: {word}")}));
    let config = world.config(json!({"credentials": [credential(&secret, "key")]}));
    let playbook = local_play(&[
        "copy: {dest: '{{ dir }}/thing', content: \"{{ password }} {{ lookup('file', 'key') }}\"}",
        "lineinfile: {path: '{{ dir }}/thing', line: '{{ password }}'}",
        &format!("command: echo {word}"),
    ]);
    let fields = json!({"varFiles": [var_file(&secret, "vars")], "teardown": {"skipHosts": [word]}});
    world.ready(world.create(using(&config, world.manifest(&playbook, fields))));
    assert!(world.read("thing").contains(&word));

    let warm = provider.descendants();
    assert_eq!(warm.len(), 2, "the warm process and a supervisor");
    for process in warm {
        let memory = memory_of(process.id);
        assert!(memory.contains("AnsibleModule"), "the memory was not read");
        assert!(!memory.contains(&word));
    }
    let mut grep = std::process::Command::new("grep");
    let found = grep.args(["-rq", &word]).arg(provider.work_dir.join(".python")).status().unwrap();
    assert_eq!(found.code(), Some(1));
}

fn memory_of(process: u32) -> String {
    let (memory, mut text) = (File::open(format!("/proc/{process}/mem")).unwrap(), String::new());
    for mapping in
        fs::read_to_string(format!("/proc/{process}/maps")).unwrap().lines().filter(|line| line.contains(" rw"))
    {
        let (start, end) = mapping.split(' ').next().unwrap().split_once('-').unwrap();
        let [start, end] = [start, end].map(|address| u64::from_str_radix(address, 16).unwrap());
        let mut bytes = vec![0; (end - start).try_into().unwrap()];
        memory.read_exact_at(&mut bytes, start).unwrap();
        text.push_str(&String::from_utf8_lossy(&bytes));
    }
    text
}

#[test]
fn a_module_in_a_fork_ends_with_its_run() {
    let world = World::new();
    let provider = start(&world, &[]);
    let pipe = world.dir.join("pipe");
    output_of(std::process::Command::new("mkfifo").arg(&pipe));
    world.run(&local_play(&["slurp: {src: '{{ dir }}/pipe'}"]), json!({}));
    let without_waiting = rustix::fs::OFlags::NONBLOCK.bits().cast_signed();
    let _writer =
        eventually("the module reads", || File::options().write(true).custom_flags(without_waiting).open(&pipe).ok());
    let folder = provider.work_dir.display().to_string();
    world.crash(provider);
    eventually("no process is left", || processes_naming(&folder).is_empty());
}
