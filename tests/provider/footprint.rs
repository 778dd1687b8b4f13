//! Things are recorded and looked for, as any user on this machine. `tests/system/footprint` has whole systems.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;

use finale_apis::names::TEARDOWN_READY;
use serde_json::{Value, json};

use crate::support::inputs::{local_play, using, var_file};
use crate::support::masking::assert_hidden;
use crate::support::{World, eventually, write_files};

const FOLDER: &str = r#"{name: folder, file: {path: "{{ dir }}/{{ folder }}", state: "{{ 'directory' if state == 'present' else 'absent' }}"}}"#;

fn findings(world: &World, run: &Value) -> Vec<String> {
    let findings = world.deletion(run)["blockedBy"]["findings"].take();
    let thing = |finding: &Value| finding["thing"].as_str().unwrap().replace(world.dir.to_str().unwrap(), "");
    let mut things: Vec<_> = findings.as_array().unwrap().iter().map(thing).collect();
    things.sort();
    things
}

#[test]
fn what_an_edit_left_behind_is_foreseen_and_holds_and_no_check_is_run() {
    let world = World::new();
    let provider = world.start(&[]);
    let run = world.ready(world.run(&local_play(&[FOLDER]), json!({"vars": {"folder": "old"}})));
    world.edit(&run, json!({"vars": {"folder": "new"}}));
    assert!(world.until(&run, TEARDOWN_READY, "Leftover").contains("/old"));
    assert_eq!(world.get(&run)["status"]["atProvider"]["footprint"], json!({"things": 2, "stale": 1, "machines": 1}));

    world.delete(&run);
    world.blocked(&run, "Leftover");
    assert_eq!(findings(&world, &run), ["directory:/old"]);
    std::fs::remove_dir(world.dir.join("old")).unwrap();
    assert_eq!(world.confirmed(&run), "Removed");
    assert!(!provider.fetch("/metrics").contains("Check"));
}

#[test]
fn lines_are_ours_by_what_we_wrote_whatever_is_reformatted_or_added_beside_them() {
    let world = World::new();
    let _provider = world.start(&[]);
    write_files(&world.dir, &[("blocks", ""), ("spaced", "a = 1\n"), ("shortened", "a\nb\n")]);
    let playbook = local_play(&[
        r#"{name: block, blockinfile: {path: "{{ dir }}/blocks", block: "Host a\nUser deploy", state: "{{ state }}"}}"#,
        r#"{name: space, replace: {path: "{{ dir }}/spaced", regexp: '\Aa = 1\n\Z', replace: 'a=1\nb=2\n'}, when: state == 'present'}"#,
        r#"{name: unset, lineinfile: {path: "{{ dir }}/spaced", line: b=2, state: absent}, when: state == 'absent'}"#,
        r#"{name: shorten, copy: {dest: "{{ dir }}/shortened", content: "a\n"}, when: state == 'present'}"#,
    ]);
    let run = world.ready(world.run(&playbook, json!({})));
    world.write("blocks", &(world.read("blocks") + "Host b\nUser deploy\n"));
    world.delete(&run);
    world.blocked(&run, "Leftover");
    assert_eq!(findings(&world, &run), ["line:/shortened"]);
    world.write("shortened", "a\nb\n");
    assert_eq!(world.confirmed(&run), "Removed");
}

#[test]
fn a_line_in_a_new_hidden_folder_of_the_home_is_work_and_what_a_tool_leaves_there_is_not() {
    let world = World::new();
    let _provider = world.start(&[]);
    world.write("tool", "mkdir ~/.tool; touch ~/.tool/history");
    std::fs::create_dir(world.dir.join("home")).unwrap();
    let module = "import os\nfrom ansible.module_utils.basic import AnsibleModule\n\
        os.mkdir(os.path.expanduser('~/.ssh'))\n\
        open(os.path.expanduser('~/.ssh/keys'), 'w').close()\n\
        AnsibleModule({}).exit_json(changed=True)\n";
    write_files(&world.dir, &[("library/adds_key.py", module)]);
    let task =
        |task: &str| format!(r#"{{{task}, environment: {{HOME: "{{{{ dir }}}}/home"}}, when: state == 'present'}}"#);
    let playbook =
        local_play(&[FOLDER, &task("adds_key: {}"), &task("command: 'sh {{ dir }}/tool', changed_when: false")]);
    let config = world.config(json!({"vars": [{"key": "ANSIBLE_LIBRARY", "value": world.dir.join("library")}]}));
    let run = world.ready(world.create(using(&config, world.manifest(&playbook, json!({"vars": {"folder": "gone"}})))));
    world.delete(&run);
    world.blocked(&run, "Leftover");
    assert_eq!(findings(&world, &run), ["file:/home/.ssh/keys"]);
}

#[test]
fn a_name_stays_a_name_whatever_it_has_in_it() {
    let world = World::new();
    let _provider = world.start(&[]);
    let names = ["a b", "line\nbreak", "it's \"so\"", "[a]*?", r"back\x41", "caf\u{e9}"];
    let playbook = local_play(&[
        FOLDER,
        r#"{name: write, copy: {dest: "{{ dir }}/{{ item }}", content: x}, loop: "{{ names }}", when: state == 'present'}"#,
        r#"{name: bytes, makes_bytes: {folder: "{{ dir }}"}, when: state == 'present'}"#,
    ]);
    let module = "from ansible.module_utils.basic import AnsibleModule\n\
        module = AnsibleModule({'folder': {}})\n\
        open(module.params['folder'].encode() + b'/caf\\xe9', 'w').close()\n\
        module.exit_json(changed=True)\n";
    write_files(&world.dir, &[("library/makes_bytes.py", module), ("[a]bystander?", "")]);
    let config = world.config(json!({"vars": [{"key": "ANSIBLE_LIBRARY", "value": world.dir.join("library")}]}));
    let manifest = world.manifest(&playbook, json!({"vars": {"folder": "gone", "names": names}}));
    let run = world.ready(world.create(using(&config, manifest)));
    assert!(world.dir.join(OsStr::from_bytes(b"caf\xe9")).exists());

    world.delete(&run);
    world.blocked(&run, "Leftover");
    let written = ["[a]*?", "a b", r"back\\x41", r"caf\xe9", "caf\u{e9}", "it's \"so\"", r"line\x0abreak"];
    assert_eq!(findings(&world, &run), written.map(|name| format!("file:/{name}")));
    world.take_fix(&run, "keep");
    assert_eq!(world.confirmed(&run), "Removed");
    assert!(world.event(&run, "DeletionConfirmed").contains(r"caf\xe9"));
}

#[test]
fn no_secret_shows_in_a_name_and_no_line_is_stored() {
    let world = World::new();
    let provider = world.start(&[]);
    world.write("settings", "");
    let playbook = local_play(&[
        FOLDER,
        r#"{name: named, copy: {dest: "{{ dir }}/for-{{ token }}", content: x}, when: state == 'present'}"#,
        r#"{name: quiet, copy: {dest: "{{ dir }}/{{ 'Hush' ~ 'hush' }}", content: x}, no_log: true, when: state == 'present'}"#,
        r#"{name: line, lineinfile: {path: "{{ dir }}/settings", line: "key={{ 'Lamp' ~ 'post' }}"}, when: state == 'present'}"#,
    ]);
    let secret = world.secret(json!({"vars": "token: Zebra9Wolf"}));
    let run =
        world.ready(world.run(&playbook, json!({"vars": {"folder": "gone"}, "varFiles": [var_file(&secret, "vars")]})));
    world.delete(&run);
    world.blocked(&run, "Leftover");
    assert_eq!(findings(&world, &run), ["file:(hidden by no_log)", "file:/for-***", "line:/settings"]);
    assert_hidden(&world, &provider, &run, &["Zebra9Wolf", "Hushhush", "Lamppost"]);
    assert!(!world.record_content(&run).to_string().contains("Lamppost"));
    world.take_fix(&run, "keep");
    assert_eq!(world.confirmed(&run), "Removed");
}

#[test]
fn a_command_a_script_and_a_background_task_are_recorded_and_say_what_they_would_have() {
    let world = World::new();
    let _provider = world.start(&[]);
    world.write("make.sh", "#!/bin/sh\ntouch \"$1\"; printf 'out {\"a\": 1}'; printf err >&2; exit 3\n");
    let task = |name: &str, module: &str, keywords: &str| {
        let path = format!("{{{{ dir }}}}/{name}");
        let program = if module == "script" { "{{ dir }}/make.sh" } else { "sh {{ dir }}/make.sh" };
        format!(
            r#"{{name: {name}, {module}: {{cmd: "{program} {path}", creates: "{path}"}}, register: {name}, failed_when: false, when: state == 'present'{keywords}}}"#
        )
    };
    let tasks =
        [task("plain", "command", ""), task("scripted", "script", ""), task("later", "shell", ", async: 100, poll: 1")];
    let report = r#"{set_stats: {data: {finale_outputs: {said: "{{ [plain, scripted, later] | map('dict2items') | map('selectattr', 'key', 'search', '^(rc|stdout|stderr|finale.*)$') | map('items2dict') | list }}"}}}}"#;
    let playbook = local_play(&[FOLDER, &tasks[0], &tasks[1], &tasks[2], report]);
    let run = world.ready(world.run(&playbook, json!({"vars": {"folder": "gone"}})));
    let said = json!({"rc": 3, "stdout": "out {\"a\": 1}", "stderr": "err"});
    assert_eq!(world.outputs(&run)["said"], json!([said, said, said]));
    world.delete(&run);
    world.blocked(&run, "Leftover");
    assert_eq!(findings(&world, &run), ["file:/later", "file:/plain", "file:/scripted"]);
}

#[test]
fn a_host_whose_answer_is_broken_or_forged_costs_only_its_footprint() {
    let world = World::new();
    let provider = world.start(&[]);
    // It stands for the host's Python, and replaces the probe's answer.
    let forger = r#"#!/bin/sh
python3 "$@" | python3 -c '
import base64, json, os, re, sys, zlib
forged = {
    "call": json.dumps({"things": [dict(kind="call", name="a/b", standing="requested", part="", sign="")], "is_whole": True, "has_reached_out": False, "paths": {}}),
    "bomb": "[" * 100_000_000,
    "broken": "{",
}[os.path.basename(sys.argv[1])]
packed = base64.b64encode(zlib.compress(forged.encode(), 1)).decode()
print(re.sub(r"(<finale-\w+>).*\1", lambda found: found[1] + packed + found[1], sys.stdin.read()))' "$0"
"#;
    for kind in ["call", "bomb", "broken"] {
        world.write(kind, forger);
        std::fs::set_permissions(world.dir.join(kind), std::fs::Permissions::from_mode(0o755)).unwrap();
        let vars = json!({"folder": "made", "ansible_python_interpreter": world.dir.join(kind)});
        let run = world.ready(world.run(&local_play(&[FOLDER]), json!({ "vars": vars })));
        assert!(world.has("made") && world.get(&run)["status"]["atProvider"]["footprint"].is_null());
        world.delete(&run);
        assert_eq!(world.confirmed(&run), "Removed");
    }
    assert_eq!(provider.metric("finale_runs_total", "PresentCheck"), 3.0);
}

#[test]
fn an_apply_is_saved_as_it_goes_so_a_crash_casts_no_doubt_on_what_it_had_finished() {
    let world = World::new();
    let provider = world.start(&[]);
    write_files(&world.dir, &[("theirs", "x"), ("hold", "")]);
    let write = |name| {
        format!(r#"{{name: {name}, copy: {{dest: "{{{{ dir }}}}/{name}", content: x}}, when: state == 'present'}}"#)
    };
    let wait = r#"{wait_for: {path: "{{ dir }}/hold", state: absent}}"#;
    let run = world
        .run(&local_play(&[&write("theirs"), &write("forgotten"), wait, FOLDER]), json!({"vars": {"folder": "gone"}}));
    eventually("the file is on record", || {
        !world.record(&run).is_null()
            && world.record_content(&run)["ledger"]["ledger"]["footprint"].to_string().contains("forgotten")
    });
    world.crash(provider);
    world.remove("hold");

    let _provider = world.start(&[]);
    let run = world.ready(run);
    world.until(&run, TEARDOWN_READY, "WillDelete");
    world.delete(&run);
    world.blocked(&run, "Leftover");
    assert_eq!(findings(&world, &run), ["file:/forgotten"]);
}

#[test]
fn after_a_lost_record_the_forecast_is_unknown_and_what_the_playbook_names_holds() {
    let world = World::new();
    let provider = world.start(&[]);
    let forgotten = r#"{name: write, copy: {dest: "{{ dir }}/forgotten", content: x}, when: state == 'present'}"#;
    let run = world.ready(world.run(&local_play(&[forgotten, FOLDER]), json!({"vars": {"folder": "gone"}})));
    world.crash(provider);
    world.delete(&world.record(&run));

    let _provider = world.start(&[]);
    world.request_reconcile(&run);
    world.until(&run, TEARDOWN_READY, "HistoryUnknown");
    assert_eq!(world.condition(&run, TEARDOWN_READY)["status"], "Unknown");
    world.delete(&run);
    assert!(world.blocked(&run, "Leftover").contains("may have made"));
    assert_eq!(findings(&world, &run), ["file:/forgotten"]);
    world.take_fix(&run, "keep");
    assert_eq!(world.confirmed(&run), "Removed");
}

#[test]
fn a_task_that_follows_a_change_counts_as_a_handler() {
    let world = World::new();
    let _provider = world.start(&[]);
    let folder = FOLDER.replace("name: folder,", "name: folder, register: made,");
    let playbook = local_play(&[&folder, "{name: reload, command: 'true', when: made is changed}"]);
    let run = world.ready(world.run(&playbook, json!({"vars": {"folder": "made"}})));
    world.until(&run, TEARDOWN_READY, "WillDelete");
    world.delete(&run);
    assert_eq!(world.confirmed(&run), "Removed");
}
