//! One object with many hosts and tasks. Each loop item of each task makes a file for each host.

use std::time::Instant;

use k8s_openapi::ByteString;
use serde_json::{Value, json};

use crate::PATIENCE;
use crate::report::Report;
use crate::support::inputs::using;
use crate::support::{World, within};

const RECORD_LIMIT_KIB: f64 = 1000.;

pub fn measure(report: &mut Report, [hosts, tasks, items]: [usize; 3]) {
    report.heading(&format!("One object with {hosts} hosts, and {tasks} tasks of {items} loop items"));
    let world = World::new();
    let provider = world.start(&[]);
    let plugins = world.scratch("plugins");
    std::fs::write(plugins.join("mark.py"), include_str!("mark.py")).unwrap();
    let config = world.config(json!({"vars": [{"key": "ANSIBLE_ACTION_PLUGINS", "value": plugins}]}));
    let task = |number| {
        let path = format!("{{{{ dir }}}}/{{{{ inventory_hostname }}}}-part-{number}-{{{{ item }}}}.conf");
        let (name, items) = (format!("Keep part {number} of the site"), Vec::from_iter(0..items));
        json!({"name": name, "mark": {"path": path, "state": "{{ state }}"}, "loop": items})
    };
    let playbook = json!([{"hosts": "all", "gather_facts": false, "tasks": (0..tasks).map(task).collect::<Vec<_>>()}]);
    let inventory: String = (0..hosts).map(|number| format!("web-{number} ansible_connection=local\n")).collect();
    let files = || world.dir.read_dir().unwrap().count();

    let start = Instant::now();
    let run =
        world.create(using(&config, world.manifest(&playbook.to_string(), json!({"inventoryInline": inventory}))));
    let synced = within(PATIENCE, "it is applied", || Some(world.condition(&run, "Synced")).filter(|it| !it.is_null()));
    assert_eq!((&synced["status"], files()), (&json!("True"), hosts * tasks * items), "{synced}");
    report.figure("seconds to Ready", start.elapsed().as_secs_f64());

    let start = Instant::now();
    world.delete(&run);
    let is_blocked = |run: &Value| run["status"]["deletion"]["blockedBy"].is_object();
    wait_until("the teardown has ended", &world, &run, |run| {
        is_blocked(run) || run["status"]["deletion"]["successes"] == 1
    });
    let record: ByteString = serde_json::from_value(world.record(&run)["data"]["record.json.gz"].take()).unwrap();
    report.at_most("KiB of the record, after the teardown", record.0.len() as f64 / 1024., RECORD_LIMIT_KIB);
    let last = wait_until("there is a verdict", &world, &run, |run| is_blocked(run) || run.is_null());
    assert!(last.is_null(), "{}", last["status"]["deletion"]);
    let receipt = world.event(&run, "DeletionConfirmed");
    assert!(receipt.starts_with("Removed") && !receipt.contains("Not proven"), "{receipt}");
    report.figure("seconds to the release, as Removed", start.elapsed().as_secs_f64());
    report.at_most("files that are left", files() as f64, 0.);
    report.figure("MB of the provider, at its peak", crate::idle::megabytes(&provider));
}

fn wait_until(what: &str, world: &World, run: &Value, is_reached: impl Fn(&Value) -> bool) -> Value {
    within(PATIENCE, what, || Some(world.get(run)).filter(&is_reached))
}
