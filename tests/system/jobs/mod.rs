//! Runs in Jobs, in real pods of an image that has nothing of Finale.

mod bad_input;
mod losses;
mod restarts;
mod runs;
mod verdicts;

use serde_json::{Value, json};

use crate::support::{JOURNALLED, World, eventually};

/// A playbook that makes a file first, and notes the end of each run too.
fn long_playbook() -> String {
    let first = r#"  tasks:
    - copy: {dest: "{{ dir }}/{{ file_name }}-first", content: x}
      when: state == 'present'
    - file: {path: "{{ dir }}/{{ file_name }}-first", state: absent}
      when: state == 'absent'
"#;
    let last = r#"
    - set_stats: {data: {finale_outputs: {word: "{{ text | default('hello') }}"}}}
    - set_fact: {noted: "{{ lookup('pipe', 'echo ended %s %s >> %s/journal' % (state, file_name, dir)) }}"}
      when: not ansible_check_mode
"#;
    JOURNALLED.replace("  tasks:\n", first) + last
}

/// A run whose apply waits for `hold-present` to go.
fn held_apply(world: &World, label: &str) -> Value {
    world.write("hold-present", "");
    let run = world.run_in_job(&long_playbook(), json!({"vars": {"label": label}}));
    eventually("the apply is under way", || world.journal().contains(&format!("present {label}")));
    run
}

/// What the runs of one label have noted.
fn journal_of(world: &World, label: &str) -> Vec<String> {
    world.journal().iter().filter_map(|line| Some(line.strip_suffix(label)?.trim().to_owned())).collect()
}
