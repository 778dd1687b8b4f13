//! Bad input is named, stalls no other object, and can still be deleted.

use finale_apis::names::{DELETION_POLICY, READY};
use serde_json::json;

use crate::support::{JOURNALLED, World};

const PLAY: &str = "- hosts: localhost\n  gather_facts: false\n  tasks:\n";

#[test]
fn content_that_never_ran_is_named_and_goes_freely() {
    let world = World::new();
    let _provider = world.start(&[]);
    let broken = [
        (format!("{PLAY}    - debug: {{msg: [unclosed\n"), json!({}), "YAML"),
        (format!("{PLAY}    - no_such_module: {{}}\n"), json!({}), "no_such_module"),
        (JOURNALLED.replace("localhost", "misspelt"), json!({}), r#"no host matches "misspelt""#),
        (JOURNALLED.into(), json!({"inventoryInline": "[unclosed"}), "inventory"),
    ];
    for (playbook, for_provider, cause) in broken {
        let run = world.run(&playbook, for_provider);
        world.fails_with(&run, cause);
        world.until(&run, READY, "Unavailable");
        world.delete(&run);
        assert_eq!(world.confirmed(&run), "NothingCreated");
    }
}

#[test]
fn a_spec_that_cannot_be_used_is_named_and_stalls_nobody() {
    let world = World::new();
    let unusable = [
        (json!({"playbookInline": null, "roles": [7]}), "spec.forProvider.roles[0] is invalid"),
        (json!({"playbookInline": " "}), "exactly one of playbookInline"),
        (json!({"teardown": {"retryAfter": "999999999h"}}), "teardown.retryAfter"),
    ];
    let unusable = unusable.map(|(for_provider, cause)| (world.run(JOURNALLED, for_provider), cause));
    let _provider = world.start(&[]);
    let sound = world.ready(world.run(JOURNALLED, json!({})));
    for (run, cause) in unusable {
        world.fails_with(&run, cause);
        world.delete(&run);
        world.gone(&run);
    }

    world.edit(&sound, json!({"roles": [7]}));
    world.delete(&sound);
    assert!(world.blocked(&sound, "ObserveFailed").contains("spec.forProvider.roles[0]"));
    world.annotate(&sound, DELETION_POLICY, Some("Retain"));
    world.gone(&sound);
    assert_eq!(world.journal(), ["present thing"]);
}

#[test]
fn a_malformed_duration_is_refused_by_the_api_server_and_by_the_command_line() {
    let world = World::new();
    let refusal =
        world.try_create(world.manifest(JOURNALLED, json!({"teardown": {"retryAfter": "5 minutes"}})), "tests");
    assert!(refusal.unwrap_err().contains("must be a duration"));
    let mut provider = world.start(&["--timeout", "5 minutes"]);
    assert_eq!(provider.wait().code(), Some(2));
    assert!(provider.log().contains(r#""5 minutes" is not a duration"#));
}

#[test]
fn an_api_server_that_cannot_be_reached_is_named() {
    let world = World::new();
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let kubeconfig = json!({
        "current-context": "a",
        "clusters": [{"name": "a", "cluster": {"server": format!("http://{closed}")}}],
        "contexts": [{"name": "a", "context": {"cluster": "a"}}],
    });
    world.write("kubeconfig", &kubeconfig.to_string());
    let mut provider = world.start_with(|command| {
        command.env("KUBECONFIG", world.dir.join("kubeconfig"));
    });
    assert_eq!(provider.wait().code(), Some(1));
    assert!(provider.log().contains("Connection refused") && provider.log().contains(&closed.to_string()));
}

#[test]
fn a_playbook_works_as_people_save_it() {
    let world = World::new();
    let _provider = world.start(&[]);
    let playbook = format!("\u{feff}---\n---\n{}---\n", JOURNALLED.replace("localhost", "all")).replace('\n', "\r\n");
    world.ready(world.run(&playbook, json!({"inventoryInline": "\u{feff}[web]\r\none ansible_connection=local\r\n"})));
    assert_eq!(world.read("thing"), "hello");
}

#[test]
fn a_task_that_prints_100_mb_grows_neither_the_provider_nor_its_status() {
    let world = World::new();
    let provider = world.start(&[]);
    world.ready(world.run(JOURNALLED, json!({})));
    let before = provider.peak_memory();
    let tasks = "    - debug: {msg: \"{{ 'x' * 100000000 }}\"}\n    - fail: {msg: \"{{ 'y ' * 100000 }}\"}\n";
    let run = world.run(&format!("{PLAY}{tasks}"), json!({}));
    world.fails_with(&run, "failed on localhost");
    assert!(world.get(&run)["status"].to_string().len() < 10_000);
    assert!(provider.peak_memory() < before + 10_000, "{before} kB grew to {} kB", provider.peak_memory());
}
