//! A worker that is killed, as by the kernel when memory runs out, fails its run at once and not at the timeout.

use serde_json::json;

use crate::support::{World, write_files};

#[test]
fn a_run_whose_worker_is_killed_fails_and_is_tried_again() {
    let world = World::new();
    let plugins = world.scratch("plugins");
    write_files(&plugins, &[("die.py", include_str!("workers.py"))]);
    let _provider = world.start_with(|command| {
        command.env("ANSIBLE_ACTION_PLUGINS", &plugins);
    });
    // The default strategy notices by itself a worker that has sent nothing.
    let deaths = [("free", "before-its-result"), ("linear", "within-its-result"), ("linear", "after-its-result")];
    let runs = deaths.map(|(strategy, moment)| {
        let task = json!({"name": "Die", "die": {"moment": moment, "once": world.dir.join(moment)}});
        let play = json!([{"hosts": "localhost", "gather_facts": false, "strategy": strategy, "tasks": [task]}]);
        world.run(&play.to_string(), json!({}))
    });
    for run in runs {
        let message = world.event(&run, "CannotCreateExternalResource");
        assert!(message.contains(r#"the worker of task "Die" on localhost was killed by signal 9"#), "{message}");
        world.ready(run);
    }
}
