//! `leftovers: Remove`, on files of this machine. `tests/system/undo` has packages, accounts and daemons.

use finale_apis::names::TEARDOWN_READY;
use serde_json::{Value, json};

use crate::support::World;
use crate::support::inputs::local_play;

fn removing(world: &World, tasks: &[&str]) -> Value {
    world.ready(world.run(&local_play(tasks), json!({"teardown": {"leftovers": "Remove"}})))
}

#[test]
fn content_without_a_removal_is_held_until_the_offered_undo_leaves_all_as_it_was() {
    let world = World::new();
    let provider = world.start(&[]);
    world.shell(r"printf 'a\n#port=1\nold\nlast' >settings; echo Welcome >motd; echo x >default; ln -s motd link");
    let before = world.tree(".");
    let run = world.ready(world.run(
        &local_play(&[
            r#"file: {path: "{{ dir }}/deep/er", state: directory}"#,
            r#"copy: {dest: "{{ dir }}/deep/er/key", content: secret}"#,
            r#"copy: {dest: "{{ dir }}/motd", content: Ours, mode: "0600"}"#,
            r#"lineinfile: {path: "{{ dir }}/settings", regexp: '#?port=', line: port=2}"#,
            r#"lineinfile: {path: "{{ dir }}/settings", line: old, state: absent}"#,
            r#"blockinfile: {path: "{{ dir }}/settings", block: "a\nb"}"#,
            r#"lineinfile: {path: "{{ dir }}/new", line: one, create: true}"#,
            r#"file: {path: "{{ dir }}/default", state: absent}"#,
            r#"file: {path: "{{ dir }}/link", src: settings, state: link, follow: false}"#,
            r#"shell: {cmd: "mkdir -p {{ dir }}/tool/bin; echo 1 >{{ dir }}/tool/bin/run", creates: "{{ dir }}/tool"}"#,
            r#"lineinfile: {path: "{{ dir }}/tool/bin/run", line: patched}"#,
        ]),
        json!({}),
    ));
    let applied = world.tree(".");

    world.delete(&run);
    world.blocked(&run, "NoTeardown");
    assert_eq!(world.tree("."), applied);
    let plan = world.take_fix(&run, "leftovers").replace(world.dir.to_str().unwrap(), "");
    for step in ["directory:/tool", "take our lines out of line:/new", "restore line:/link", "removal of file:/default"]
    {
        assert!(plan.contains(step), "{step}: {plan}");
    }
    assert_eq!((world.confirmed(&run), world.tree(".")), ("Undone".into(), before));
    assert_eq!([r#"kind="Apply""#, r#"kind="Teardown""#].map(|it| provider.metric("finale_runs_total", it)), [1., 0.]);
}

#[test]
fn what_has_changed_holds_with_the_reason_and_data_stays_on_the_receipt() {
    let world = World::new();
    let _provider = world.start(&[]);
    world.shell(
        "echo '-----BEGIN PRIVATE KEY-----' >identity; mkdir theirs old; echo 1 >old/orders; cp -r old older; echo 1 >theirs/file",
    );
    let run = removing(
        &world,
        &[
            r#"{file: {path: "{{ dir }}/{{ item }}", state: directory}, loop: [data, work, swapped]}"#,
            r#"{copy: {dest: "{{ dir }}/{{ item }}", content: "1\n"}, loop: [data/conf, work/edited, swapped/file, identity]}"#,
            r#"command: {cmd: "mv {{ dir }}/old {{ dir }}/moved", creates: "{{ dir }}/moved"}"#,
            r#"copy: {src: "{{ dir }}/older/", dest: "{{ dir }}/copied", remote_src: true}"#,
            r#"file: {path: "{{ dir }}/older", state: absent}"#,
        ],
    );
    assert!(world.until(&run, TEARDOWN_READY, "Leftover").contains("/identity"));
    world.shell("echo 1 >data/orders; echo mine >>work/edited; rm -r swapped; ln -s theirs swapped");

    world.delete(&run);
    let message = world.blocked(&run, "Leftover").replace(world.dir.to_str().unwrap(), "");
    for reason in [
        "since it has changed since: file:/work/edited",
        "since a folder above it has become a link: file:/swapped/file",
        "since not enough is known of what was there before: directory:/copied, line:/identity, directory:/moved",
    ] {
        assert!(message.contains(reason), "{reason}: {message}");
    }
    assert_eq!(
        world.shell("find . -type f | sort | xargs"),
        "./copied/orders ./data/orders ./identity ./moved/orders ./theirs/file ./work/edited\n"
    );

    world.edit(
        &run,
        json!({"teardown": {"retryAfter": "0", "keep": ["file:*/identity", "file:*/moved", "file:*/copied", "*:*/swapped*"]}}),
    );
    world.blocked(&run, "Leftover");
    world.remove("work/edited");
    let receipt = world.receipt(&run).replace(world.dir.to_str().unwrap(), "");
    assert!(
        receipt.contains("not undone, since it holds data, or something else that stays: directory:/data"),
        "{receipt}"
    );
    assert!(!world.has("work") && world.has("data/orders"));
}

#[test]
fn a_tree_goes_whole_or_stays_whole() {
    let world = World::new();
    let _provider = world.start(&[]);
    let unpack = r#"{shell: {cmd: "mkdir {{ item }}; seq 2 | split -l1 - {{ item }}/", creates: "{{ item }}"},
                     loop: ["{{ dir }}/used", "{{ dir }}/compiled", "{{ dir }}/kept"]}"#;
    let run = removing(&world, &[unpack, r#"copy: {dest: "{{ dir }}/kept/aa", content: ours}"#]);
    world.edit(&run, json!({"teardown": {"keep": ["line:*/kept/aa"]}}));
    world.shell("echo row >>used/aa; mkdir compiled/__pycache__; touch compiled/__pycache__/a.pyc");
    world.delete(&run);
    assert_eq!(world.confirmed(&run), "Undone");
    assert_eq!(
        world.shell("find . -mindepth 1 | sort | xargs"),
        "./kept ./kept/aa ./kept/ab ./used ./used/aa ./used/ab\n"
    );
}

#[test]
fn an_undo_follows_a_teardown_and_takes_what_that_forgot_or_made_again() {
    let world = World::new();
    let _provider = world.start(&[]);
    let run = removing(
        &world,
        &[
            r#"copy: {dest: "{{ dir }}/always", content: x}"#,
            r#"{copy: {dest: "{{ dir }}/forgotten", content: x}, when: state == 'present'}"#,
            r#"{shell: {cmd: "touch {{ dir }}/page", creates: "{{ dir }}/page"}, when: state == 'present'}"#,
            r#"{name: unpublish, shell: {cmd: "rm {{ dir }}/page", removes: "{{ dir }}/page"}, when: state == 'absent'}"#,
        ],
    );
    world.delete(&run);
    let receipt = world.receipt(&run);
    assert!(receipt.starts_with(r#"Undone: the teardown changed "unpublish"; Finale undid file:"#), "{receipt}");
    assert_eq!(world.shell("ls"), "");
}

#[test]
fn what_an_unknown_history_only_names_is_not_undone() {
    let world = World::new();
    let provider = world.start(&[]);
    let run = removing(&world, &[r#"copy: {dest: "{{ dir }}/file", content: x}"#]);
    world.crash(provider);
    world.delete(&world.record(&run));
    world.delete(&run);
    let _provider = world.start(&[]);
    assert!(world.blocked(&run, "Leftover").contains("since the history is unknown"));
    assert!(world.has("file"));
}
