//! The absence rules, with real Ansible behind them. The rules alone are tested beside their code.

use finale_apis::names::TEARDOWN_READY;
use serde_json::{Value, json};

use crate::support::{JOURNALLED, World};

const OBSERVE: &str = r#"
    - stat: {path: "{{ dir }}/thing"}
      register: found
    - set_stats: {data: {finale_exists: "{{ found.stat.exists }}"}}
"#;
const MAKE: &str = r#"
    - name: make
      copy: {dest: "{{ dir }}/thing", content: x}
      when: state == 'present'
"#;
const REMOVE: &str = r#"
    - name: remove
      file: {path: "{{ dir }}/thing", state: absent}
      when: state == 'absent'
"#;
const BARE_COMMANDS: &str = r#"
    - name: make
      command: touch {{ dir }}/thing
      when: state == 'present'
    - name: remove
      command: rm {{ dir }}/thing
      when: state == 'absent'
"#;

fn play(tasks: &[&str]) -> String {
    format!("- hosts: localhost\n  gather_facts: false\n  tasks:{}", tasks.concat())
}

fn applied_and_deleted(world: &World, playbook: &str, for_provider: Value) -> Value {
    let run = world.ready(world.run(playbook, for_provider));
    assert!(world.has("thing"));
    world.delete(&run);
    run
}

/// Does what a block's message says: merges its indented lines into `spec.forProvider`.
fn paste_fix(world: &World, run: &Value, message: &str) {
    let (_, last) = message.rsplit_once("add to spec.forProvider:").unwrap();
    let lines: Vec<_> = last.lines().filter(|line| line.starts_with("  ")).collect();
    world.edit(run, serde_saphyr::from_str(&lines.join("\n")).unwrap());
}

#[test]
fn a_check_runs_nothing_for_real_but_probes() {
    let world = World::new();
    let _provider = world.start(&[]);
    let playbook = play(&[r#"
    - name: look
      command: ls {{ dir }}
      register: listing
      changed_when: false
    - set_fact: {is_there: "{{ 'thing' in listing.stdout_lines }}"}
    - check_mode: false
      block:
        - name: make
          command: touch {{ dir }}/thing
          when: state == 'present' and not is_there
        - name: remove
          command: rm {{ dir }}/thing
          when: state == 'absent' and is_there
"#]);
    let run = world.ready(world.run(&playbook, json!({})));
    world.until(&run, TEARDOWN_READY, "WillDelete");
    world.delete(&run);
    assert_eq!(world.confirmed(&run), "Removed");
    assert!(!world.has("thing"));
}

#[test]
fn a_forgotten_loop_item_is_a_leftover_even_under_no_log_and_the_pasted_fix_works() {
    let world = World::new();
    let _provider = world.start(&[]);
    let make = r#"
    - name: make {{ state }}
      copy: {dest: "{{ dir }}/{{ item }}", content: x}
      loop: [thing, forgotten]
      no_log: true
      when: state == 'present'
"#;
    let run = applied_and_deleted(&world, &play(&[make, REMOVE]), json!({}));
    let message = world.blocked(&run, "Leftover");
    assert!(message.contains(r#"task "make {{ state }}" on localhost"#) && !message.contains("forgotten"), "{message}");
    assert_eq!(world.deletion(&run)["attempts"], 1);
    paste_fix(&world, &run, &message);
    assert_eq!(world.confirmed(&run), "Removed");
    assert!(world.event(&run, "DeletionConfirmed").contains("kept: file:(hidden by no_log)"));
}

#[test]
fn without_a_footprint_a_task_that_fails_in_the_check_passes_only_once_its_own_file_is_gone() {
    let world = World::new();
    let _provider = world.start(&[]);
    let link = r#"
    - name: link
      file: {src: "{{ dir }}/thing", dest: "{{ dir }}/link", state: link}
      when: state == 'present'
"#;
    let vars = json!({"ansible_python_interpreter": world.python_without_probe()});
    let run = applied_and_deleted(&world, &play(&[MAKE, link, REMOVE]), json!({ "vars": vars }));
    assert!(world.blocked(&run, "ObserveFailed").contains(r#"task "link""#));
    world.remove("link");
    assert_eq!(world.confirmed(&run), "Removed");
}

#[test]
fn bare_commands_are_flagged_early_and_trusted_later_without_a_second_teardown() {
    let world = World::new();
    let _provider = world.start(&[]);
    let run = world.ready(world.run(&play(&[BARE_COMMANDS]), json!({})));
    assert!(world.until(&run, TEARDOWN_READY, "Unobservable").contains(r#""make""#));
    world.delete(&run);
    let message = world.blocked(&run, "Unobservable");
    assert!(message.contains("`removes: PATH`") && message.contains("`creates: PATH`"), "{message}");
    paste_fix(&world, &run, &message);
    assert_eq!(world.confirmed(&run), "Trusted");
}

#[test]
fn a_teardown_can_be_repaired_with_keywords_while_the_object_is_terminating() {
    let world = World::new();
    let _provider = world.start(&[]);
    let unnamed = BARE_COMMANDS.replace("name: make\n      ", "");
    let run = applied_and_deleted(&world, &play(&[&unnamed]), json!({}));
    world.blocked(&run, "Unobservable");
    let repaired =
        unnamed.replace("touch", "creates={{ dir }}/thing touch").replace("rm", "removes={{ dir }}/thing rm");
    world.edit(&run, json!({"playbookInline": play(&[&repaired])}));
    assert_eq!(world.confirmed(&run), "Removed");
}

#[test]
fn a_playbook_with_a_state_of_its_own_never_runs_again_until_it_is_given_a_teardown() {
    let world = World::new();
    let _provider = world.start(&[]);
    let playbook = play(&[r#"
    - file: {path: "{{ dir }}/thing", state: "{{ state }}"}
    - shell: echo run >> {{ dir }}/count
  vars: {state: directory}
"#]);
    let run = world.ready(world.run(&playbook, json!({})));
    world.until(&run, TEARDOWN_READY, "NoTeardown");
    world.delete(&run);
    world.blocked(&run, "NoTeardown");
    assert!(world.has("thing") && world.deletion(&run)["phase"] == "Waiting");
    world.edit(
        &run,
        json!({"teardown": {"playbookInline": play(&[REMOVE])}, "observe": {"playbookInline": play(&[OBSERVE])}}),
    );
    assert!(world.blocked(&run, "Leftover").contains("/count"), "a report overrules no look");
    world.edit(&run, json!({"teardown": {"keep": ["file:*/count"]}}));
    assert_eq!(world.confirmed(&run), "Reported");
    assert_eq!(world.read("count"), "run\n");
}

#[test]
fn the_state_reaches_every_documented_variable_and_no_parameter() {
    let world = World::new();
    let _provider = world.start(&[]);
    let playbook = play(&[r#"
    - lineinfile:
        path: "{{ dir }}/seen"
        create: true
        line: "{{ state | default('-') }} {{ mode | default('-') }} {{ ansible_provider_meta.values() | map(attribute='state') | join(' ') }}"
    - lineinfile: {path: "{{ dir }}/seen", line: "parameter {{ state }}"}
      vars: {state: present}
"#]);
    for (for_provider, seen) in [
        (
            json!({"vars": {"state": "present"}}),
            "present - present present\nparameter present\nabsent - absent absent\n",
        ),
        (json!({"stateVariable": "mode"}), "- present present present\nparameter present\n- absent absent absent\n"),
    ] {
        let run = world.ready(
            world.run(&playbook, crate::support::merged(for_provider, json!({"teardown": {"confirm": "Trust"}}))),
        );
        world.delete(&run);
        world.confirmed(&run);
        assert_eq!(world.read("seen"), seen);
        world.remove("seen");
    }
}

#[test]
fn a_switch_of_the_playbooks_own_tears_down_and_leftovers_can_be_reported() {
    let world = World::new();
    let _provider = world.start(&[]);
    let always = "\n    - name: always\n      copy: {dest: '{{ dir }}/kept', content: x}\n";
    let playbook = play(&[MAKE, REMOVE, always]).replace("state ==", "mode ==");
    let for_provider =
        json!({"vars": {"mode": "present"}, "teardown": {"vars": {"mode": "absent"}, "leftovers": "Report"}});
    let run = applied_and_deleted(&world, &playbook, for_provider);
    assert_eq!(world.confirmed(&run), "Removed");
    assert!(world.event(&run, "LeftBehind").contains(r#"task "always""#));
}

#[test]
fn a_removal_in_the_background_is_left_to_finish_and_waited_for() {
    let world = World::new();
    let _provider = world.start(&[]);
    let remove = r#"
    - name: remove
      shell: {cmd: "until [ -e go ]; do sleep 0.1; done; rm thing", chdir: "{{ dir }}", removes: thing}
      async: 200
      poll: 0
      when: state == 'absent'
"#;
    let run = applied_and_deleted(&world, &play(&[MAKE, remove]), json!({"teardown": {"retryAfter": "1h"}}));
    assert!(world.blocked(&run, "StillPresent").contains(r#"task "remove""#));
    world.write("go", "");
    assert_eq!(world.confirmed(&run), "Removed");
}

#[test]
fn nothing_to_remove_is_told_apart_from_something_removed() {
    let world = World::new();
    let _provider = world.start(&[]);
    let hello = world.ready(world.run(&play(&["\n    - debug: {msg: hello}\n"]), json!({})));
    let by_hand = world.ready(world.run(JOURNALLED, json!({})));
    world.remove("thing");
    for (run, evidence) in [(hello, "NothingCreated"), (by_hand, "AlreadyGone")] {
        world.delete(&run);
        assert_eq!(world.confirmed(&run), evidence);
    }
}

#[test]
fn a_host_that_the_teardown_does_not_target_holds_the_object_until_it_is_skipped() {
    let world = World::new();
    let _provider = world.start(&[]);
    let on = |hosts| play(&[MAKE, REMOVE]).replace("localhost", hosts).replace("/thing", "/{{ inventory_hostname }}");
    let inventory = "one\ntwo\n[all:vars]\nansible_connection=local";
    let fields = json!({"inventoryInline": inventory, "teardown": {"playbookInline": on("one")}});
    let run = world.ready(world.run(&on("all"), fields));
    world.delete(&run);
    assert!(world.blocked(&run, "Leftover").contains("on two made file:"));
    world.edit(&run, json!({"teardown": {"skipHosts": ["two"]}}));
    assert_eq!(world.confirmed(&run), "Removed");
    assert!(world.event(&run, "DeletionConfirmed").contains("skipped hosts: two"));
    assert!(world.has("two") && !world.has("one"));
}
