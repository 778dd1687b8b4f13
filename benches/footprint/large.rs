//! One object with many hosts, each with many things.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::report::Report;
use crate::side::Side;
use crate::support::within;

const HOSTS: usize = 200;
const THINGS: usize = 500;
const PATIENCE: Duration = Duration::from_secs(900);
/// The folders exist beforehand, since a new one would stand for all that is in it.
const PLAYBOOK: &str = "
- hosts: all
  gather_facts: false
  vars:
    place: '{{ dir }}/{{ inventory_hostname }}'
    ansible_connection: local
    ansible_python_interpreter: '{{ ansible_playbook_python }}'
  tasks:
    - shell:
        cmd: cd {{ place }}; for n in $(seq {{ things }}); do echo $n >$n.conf; done
        creates: '{{ place }}/1.conf'
      when: state == 'present'
    - file: {path: '{{ place }}', state: absent}
      when: state == 'absent'
";

pub fn measure(report: &mut Report) {
    report.heading(&format!("One object with {HOSTS} hosts, and {THINGS} things on each"));
    let side = Side::under_test();
    let world = &side.world;
    let hosts: Vec<_> = (0..HOSTS).map(|number| format!("web-{number}")).collect();
    hosts.iter().for_each(|host| std::fs::create_dir(world.dir.join(host)).unwrap());
    let files = || hosts.iter().flat_map(|host| world.dir.join(host).read_dir()).flatten().count();

    let start = Instant::now();
    let run = world.run(PLAYBOOK, json!({"inventoryInline": hosts.join("\n"), "vars": {"things": THINGS}}));
    within(PATIENCE, "it is applied", || side.is_applied(&run));
    report.figure("seconds to Ready", start.elapsed().as_secs_f64());
    assert_eq!(files(), HOSTS * THINGS);
    let recorded = world.get(&run)["status"]["atProvider"]["footprint"]["things"].as_f64().unwrap_or(0.);
    report.figure("things on record", recorded);
    report.at_most("things that are not", (HOSTS * THINGS) as f64 - recorded, 0.);

    let start = Instant::now();
    world.delete(&run);
    within(PATIENCE, "it is released", || side.is_released(&run));
    report.figure("seconds to the release", start.elapsed().as_secs_f64());
    assert_eq!((world.confirmed(&run).as_str(), files()), ("Removed", 0));
    report.at_most("MB of the provider, at its peak", side.provider.peak_memory() as f64 * 1024. / 1e6, 300.);
}
