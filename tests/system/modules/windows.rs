//! The rules hold for Windows modules as for the built-ins. `windows.py` stands in for them.

use serde_json::{Value, json};

use super::{run_with, tasks_in};
use crate::support::World;

const MODULES: &str = "shell powershell uri stat file copy service tempfile";

/// Applies tasks, which are given for each state.
fn apply(world: &World, present: &str, absent: &str) -> Value {
    let path = |name| format!("collections/ansible_collections/ansible/windows/plugins/modules/win_{name}.py");
    let paths: Vec<_> = MODULES.split(' ').map(path).collect();
    let files: Vec<_> = paths.iter().map(|path| (path.as_str(), include_str!("windows.py"))).collect();
    let block = |state, tasks| json!({"when": format!("state == '{state}'"), "block": serde_saphyr::from_str::<Value>(tasks).unwrap()});
    let playbook = json!([{
        "hosts": "localhost",
        "gather_facts": false,
        "collections": ["ansible.windows"],
        "environment": {"DRIVE": "{{ dir }}"},
        "tasks": [block("present", present), block("absent", absent)],
    }]);
    world.ready(run_with(world, &files, &playbook.to_string(), json!({})))
}

#[test]
fn a_sound_teardown_is_confirmed_and_no_check_runs_a_command() {
    let world = World::new();
    let _provider = world.start(&[]);
    let present = r"
- win_file: {path: 'C:\app', state: directory}
- win_copy: {dest: 'C:\app\settings', content: text}
- {win_shell: 'add C:\one', args: {creates: 'C:\one'}}
- win_powershell: {script: 'add C:\two', creates: 'C:\two'}
- win_service: {name: web, state: restarted}
";
    let absent = r"
- win_tempfile: {}
- {win_shell: 'drop C:\one', args: {removes: 'C:\one'}}
- win_powershell: {script: 'drop C:\two', removes: 'C:\two'}
- win_file: {path: 'C:\app', state: absent}
- win_service: {name: web, state: restarted}
";
    let run = apply(&world, present, absent);
    assert!(["app/settings", "one", "two"].iter().all(|name| world.has(name)));
    world.delete(&run);
    assert_eq!(world.confirmed(&run), "Removed");
    assert_eq!(world.journal(), ["add", "add", "drop", "drop"]);
    assert!(!["app", "one", "two"].iter().any(|name| world.has(name)));
}

#[test]
fn all_that_a_teardown_forgets_is_named() {
    let world = World::new();
    let _provider = world.start(&[]);
    let present = r"
- win_file: {path: 'C:\app', state: directory}
- {name: altered since, win_copy: {dest: 'C:\settings', content: text}}
- {name: service, win_service: {name: web, path: 'C:\web.exe'}}
- {name: guarded, win_shell: 'add C:\one', args: {creates: 'C:\one'}}
- {name: bare, win_powershell: {script: 'add C:\two'}}
- {name: request, win_uri: {url: 'http://api', url_method: POST}}
";
    let run = apply(&world, present, r"- win_file: {path: 'C:\app', state: absent}");
    world.write("settings", "other text");
    world.delete(&run);
    let message = world.blocked(&run, "Leftover");
    assert_eq!(tasks_in(&message), ["altered since", "service", "guarded", "bare", "request"]);
    assert_eq!(message.matches("is still there").count(), 3, "{message}");
    assert_eq!(world.journal(), ["add", "add", "POST"]);
}
