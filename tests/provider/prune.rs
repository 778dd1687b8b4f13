//! `prune: true` undoes what an edit dropped, and nothing that is still wanted.

use finale_apis::names::TEARDOWN_READY;
use serde_json::json;

use crate::support::inputs::local_play;
use crate::support::{World, eventually};

#[test]
fn a_dropped_item_an_old_name_and_a_changed_line_go_also_if_prune_is_set_only_later() {
    let world = World::new();
    let provider = world.start(&[]);
    world.write("hosts", "theirs\n");
    let playbook = local_play(&[
        r#"{name: items, copy: {dest: "{{ dir }}/{{ item }}", content: x}, loop: "{{ items }}"}"#,
        r#"{name: folder, file: {path: "{{ dir }}/{{ site }}/logs", state: directory}}"#,
        r#"{name: line, lineinfile: {path: "{{ dir }}/hosts", line: "{{ site }}"}}"#,
    ]);
    let run = world.ready(world.run(&playbook, json!({"vars": {"items": ["a", "b"], "site": "old"}})));
    world.edit(&run, json!({"vars": {"items": ["b"], "site": "new"}}));
    world.ready(run.clone());
    assert_eq!(world.shell("ls | xargs"), "a b hosts new old\n");

    world.edit(&run, json!({"prune": true}));
    assert!(world.event(&run, "Pruned").contains("/a"));
    assert_eq!(world.shell("ls | xargs; cat hosts"), "b hosts new\ntheirs\nnew\n");
    eventually("nothing is stale", || world.get(&run)["status"]["atProvider"]["footprint"]["stale"] == 0);
    assert_eq!([r#"kind="Apply""#, r#"kind="Undo""#].map(|it| provider.metric("finale_runs_total", it)), [2., 1.]);
}

#[test]
fn what_an_apply_did_not_come_to_or_still_wants_in_other_words_stays() {
    let world = World::new();
    let _provider = world.start(&[]);
    let rescue = r#"{block: [{command: "ls {{ dir }}/rescued", changed_when: false}],
                     rescue: [{copy: {dest: "{{ dir }}/rescued", content: x}}]}"#;
    let [end, late] = [r#"{meta: end_play, when: is_short}"#, r#"copy: {dest: "{{ dir }}/late", content: x}"#];
    let first = [
        r#"file: {path: "{{ dir }}/parent", state: directory}"#,
        r#"copy: {dest: "{{ dir }}/moved", content: x}"#,
        r#"copy: {dest: "{{ dir }}/dropped", content: x}"#,
        r#"shell: "echo 1 >{{ dir }}/written""#,
        r#"shell: "echo 1 >{{ dir }}/rewritten""#,
    ];
    let second = [
        r#"copy: {dest: "{{ dir }}/parent/child", content: x}"#,
        r#"{name: moved, file: {path: "{{ dir }}/moved", state: touch}}"#,
        r#"shell: "grep 1 {{ dir }}/written || echo 1 >{{ dir }}/written""#,
        r#"shell: "echo 1 | tee {{ dir }}/rewritten""#,
    ];
    let playbook = |tasks: &[&str]| local_play(&[tasks, &[rescue, end, late]].concat());
    let run = world.ready(world.run(&playbook(&first), json!({"prune": true, "vars": {"is_short": false}})));

    world.edit(&run, json!({"playbookInline": playbook(&second), "vars": {"is_short": true}}));
    world.ready(run.clone());
    assert_eq!(world.shell("ls | xargs"), "dropped late moved parent rescued rewritten written\n");

    world.edit(&run, json!({"vars": {"is_short": false}}));
    assert!(world.event(&run, "NotPruned").contains("/written on localhost, since its task may only have been edited"));
    assert_eq!(world.shell("ls | xargs"), "late moved parent rescued rewritten written\n");
}

#[test]
fn nothing_is_pruned_after_a_failure_and_data_stays_on_record() {
    let world = World::new();
    let _provider = world.start(&[]);
    let playbook = local_play(&[
        r#"file: {path: "{{ dir }}/{{ site }}", state: "{{ 'directory' if state == 'present' else 'absent' }}"}"#,
        r#"{fail: {msg: broken}, when: site == 'bad'}"#,
    ]);
    let run = world.ready(world.run(&playbook, json!({"prune": true, "vars": {"site": "old"}})));
    world.edit(&run, json!({"vars": {"site": "bad"}}));
    world.fails_with(&run, "broken");
    world.write("old/orders", "1");

    world.edit(&run, json!({"vars": {"site": "new"}}));
    assert!(world.until(&run, TEARDOWN_READY, "Leftover").contains("since it holds data"));
    assert_eq!(world.shell("ls | xargs"), "new old\n");
    world.remove("old/orders");
    world.request_reconcile(&run);
    world.until(&run, TEARDOWN_READY, "WillDelete");
    assert!(!world.has("old"));
}

#[test]
fn what_a_probe_has_found_in_place_is_not_dropped_and_the_last_item_of_a_loop_is() {
    let world = World::new();
    let _provider = world.start(&[]);
    world.write("each.yml", r#"- copy: {dest: "{{ dir }}/included-{{ item }}", content: x}"#);
    let playbook = |name| {
        local_play(&[
            r#"{find: {paths: "{{ dir }}"}, register: found}"#,
            r#"set_fact: {there: "{{ found.files | map(attribute='path') | map('basename') | list }}"}"#,
            &format!(
                r#"{{name: {name}, copy: {{dest: "{{{{ dir }}}}/key", content: x}}, when: "'key' not in there"}}"#
            ),
            r#"{copy: {dest: "{{ dir }}/{{ item }}", content: x}, loop: "{{ wanted | difference(there) }}"}"#,
            r#"{include_tasks: "{{ dir }}/each.yml", loop: "{{ wanted }}", when: "'included-' ~ item not in there"}"#,
            r#"{file: {path: "{{ dir }}/{{ item }}", state: directory}, loop: "{{ folders }}"}"#,
        ])
    };
    let run = world
        .ready(world.run(&playbook("old"), json!({"prune": true, "vars": {"wanted": ["a"], "folders": ["last"]}})));
    world.edit(&run, json!({"playbookInline": playbook("new"), "vars": {"wanted": ["a", "b"], "folders": []}}));
    world.ready(run);
    assert_eq!(world.shell("ls | xargs"), "a b each.yml included-a included-b key\n");
}

#[test]
fn an_edit_of_a_task_does_not_bring_back_what_it_still_replaces() {
    let world = World::new();
    let _provider = world.start(&[]);
    world.shell("echo root=yes >conf; touch key; chmod 666 key");
    let playbook = |pattern, mode| {
        local_play(&[
            &format!(r#"replace: {{path: "{{{{ dir }}}}/conf", regexp: "{pattern}", replace: root=no}}"#),
            &format!(r#"file: {{path: "{{{{ dir }}}}/key", mode: "{mode}"}}"#),
        ])
    };
    let run = world.ready(world.run(&playbook("^root=.*", "0640"), json!({"prune": true})));
    world.edit(&run, json!({"playbookInline": playbook("^#?root=.*", "0600")}));
    assert!(world.event(&run, "NotPruned").contains("may only have been edited"));
    assert_eq!(world.shell("cat conf; stat -c %a key"), "root=no\n600\n");
}
