//! Repositories, roles and collections, as they were applied.

use std::path::PathBuf;

use serde_json::json;

use super::{delete_after, folder, theirs};
use crate::support::inputs::{local_play, using};
use crate::support::{Galaxy, Repository, World};

const HERE: &str = "localhost ansible_connection=local ansible_python_interpreter=python3";

fn tasks(name: &str) -> String {
    format!("- {}", folder(name))
}

#[test]
fn roles_and_collections_that_have_moved_on_do_not_reach_a_teardown() {
    a_new_pod_tears_down_with_the_roles_and_collections_that_were_applied(&[]);
}

pub fn a_new_pod_tears_down_with_the_roles_and_collections_that_were_applied(tools: &[PathBuf]) {
    let (world, galaxy) = (World::new(), Galaxy::start());
    let start = || world.start_with(|command| world.put_first_on_path(command, tools));
    let provider = start();
    let [role, dependency, collection] = ["role", "dependency", "collection"]
        .map(|name| Repository::new(world.scratch(name), &[("meta/main.yml", "dependencies: []\n")]));
    let needs = format!("dependencies: [{{name: dependency, src: 'git+{}'}}]", dependency.url());
    let about = "{namespace: acme, name: cloned, version: 1.0.0, readme: README, authors: [Test]}";
    let publish = |version: &str| {
        let tasks = |source: &str| tasks(&format!("{source}-{version}"));
        role.commit(&[("meta/main.yml", &needs), ("tasks/main.yml", &tasks("role"))]);
        dependency.commit(&[("tasks/main.yml", &tasks("dependency"))]);
        collection.commit(&[("galaxy.yml", about), ("roles/part/tasks/main.yml", &tasks("cloned"))]);
        galaxy.publish_role("listed", version, &tasks("listed"));
        galaxy.publish_collection(&world, "built", version, &tasks("built"));
    };
    let folders = |version| ["role", "dependency", "cloned", "listed", "built"].map(|name| format!("{name}-{version}"));

    publish("1.0.0");
    let requirements = json!({"collections": ["acme.built", format!("git+{},main", collection.url())]});
    let config = world.config(json!({"requirements": requirements.to_string(), "vars": galaxy.variables()}));
    let own = json!({"name": "own", "src": format!("git+{}", role.url())});
    let fields = json!({"roles": [own, "acme.listed", "acme.cloned.part", "acme.built.part"], "inventoryInline": HERE});
    let run = world.ready(world.create(using(&config, world.manifest("", fields))));
    assert_eq!(folders("1.0.0").map(|name| world.has(&name)), [true; 5]);

    publish("2.0.0");
    folders("2.0.0").iter().for_each(|name| _ = theirs(&world, name));
    world.crash(provider);
    world.patch(&config, json!({"spec": {"requirements": "collections: [{name: acme.built, version: 2.0.0}]"}}));
    world.delete(&run);
    let _provider = start();
    assert_eq!(world.confirmed(&run), "Removed");
    assert_eq!(
        ["1.0.0", "2.0.0"].map(|version| folders(version).map(|name| world.has(&name))),
        [[false; 5], [true; 5]]
    );
}

#[test]
fn an_archive_with_other_files_holds_the_deletion_until_the_roles_are_edited() {
    let (world, galaxy) = (World::new(), Galaxy::start());
    let provider = world.start(&[]);
    let config = world.config(json!({"vars": galaxy.variables()}));
    let roles =
        |version, name| json!([{"name": "packed", "src": galaxy.publish_role("packed", version, &tasks(name))}]);
    let manifest = world.manifest("", json!({"roles": roles("latest", "made"), "inventoryInline": HERE}));
    let run = world.ready(world.create(using(&config, manifest)));

    roles("latest", theirs(&world, "namesake"));
    world.crash(provider);
    world.delete(&run);
    let _provider = world.start(&[]);
    assert!(world.blocked(&run, "TeardownFailed").contains("role packed no longer has the files that were applied"));
    world.edit(&run, json!({"roles": roles("mended", "{{ 'made' }}")}));
    assert_eq!(world.confirmed(&run), "Removed");
    assert!(!world.has("made") && world.has("namesake"));
}

#[test]
fn a_requirement_that_was_added_for_the_teardown_is_installed() {
    let world = World::new();
    let _provider = world.start(&[]);
    let config = world.config(json!({}));
    let run = world.ready(world.create(using(&config, world.manifest(&local_play(&[&folder("made")]), json!({})))));
    let files = [("meta/main.yml", "dependencies: []\n"), ("tasks/main.yml", &tasks("made"))];
    let requirements =
        format!("- {{name: cleaner, src: 'git+{}'}}", Repository::new(world.scratch("role"), &files).url());
    world.patch(&config, json!({"spec": {"requirements": requirements}}));
    world.edit(&run, json!({"teardown": {"playbookInline": local_play(&["import_role: {name: cleaner}"])}}));
    world.delete(&run);
    assert_eq!(world.confirmed(&run), "Removed");
}

#[test]
fn a_ref_that_was_never_applied_is_used_only_if_it_is_set_during_the_deletion() {
    let world = World::new();
    let _provider = world.start(&[]);
    let broken = local_play(&["assert: {that: state == 'present'}", &folder("made")]);
    let repository = Repository::new(world.scratch("site"), &[("site.yml", &broken)]);
    let run = world.ready(world.run("", json!({"git": {"url": repository.url()}, "playbook": "site.yml"})));
    let [never_applied, mended] = [theirs(&world, "namesake"), "made"]
        .map(|name| repository.commit(&[("site.yml", &local_play(&[&folder(name)]))]));

    delete_after(&world, &run, || world.edit(&run, json!({"git": {"ref": never_applied}})));
    assert!(world.blocked(&run, "TeardownFailed").contains("An edit of spec.forProvider.git was never applied"));
    world.edit(&run, json!({"git": {"ref": mended}}));
    assert_eq!(world.confirmed(&run), "Removed");
    assert!(!world.has("made") && world.has("namesake"));
}

#[test]
fn an_inline_teardown_and_report_have_the_variables_roles_and_plugins_of_the_repository() {
    an_inline_playbook_sees_what_the_plays_of_the_repository_see(&[]);
}

pub fn an_inline_playbook_sees_what_the_plays_of_the_repository_see(tools: &[PathBuf]) {
    let world = World::new();
    let _provider = world.start_with(|command| world.put_first_on_path(command, tools));
    let filter = "class FilterModule:\n    def filters(self):\n        return {'loud': str.upper}\n";
    let repository = Repository::new(
        world.scratch("site"),
        &[
            ("deploy/site.yml", "- import_playbook: store/play.yml\n- import_playbook: other/play.yml\n"),
            ("deploy/group_vars/all.yml", "kind: seen by no play"),
            ("deploy/store/play.yml", &local_play(&["import_role: {name: store}"])),
            ("deploy/store/group_vars/all.yml", "{kind: mine, disputed: one}"),
            ("deploy/store/host_vars/localhost.yml", "size: small"),
            ("deploy/store/filter_plugins/loud.py", filter),
            ("deploy/store/roles/store/defaults/main.yml", "{kind: default, size: default}"),
            ("deploy/store/roles/store/tasks/main.yml", &tasks("{{ kind | loud }}-{{ size }}")),
            ("deploy/other/play.yml", &local_play(&["debug: {}"])),
            ("deploy/other/host_vars/localhost.yml", "disputed: two"),
            ("deploy/other/group_vars/all.yml", "unused: !vault |\n  $ANSIBLE_VAULT;1.1;AES256\n  3031\n"),
        ],
    );
    let report = r#"set_stats: {data: {finale_exists: "{{ [dir, kind | loud ~ '-' ~ size] | path_join is exists }}"}}"#;
    let fields = json!({
        "git": {"url": repository.url()},
        "playbook": "deploy/site.yml",
        "inventoryInline": HERE,
        "teardown": {"playbookInline": local_play(&[&folder("{{ disputed | default('DEFAULT-default') }}")])},
        "observe": {"playbookInline": local_play(&[report])},
    });
    let run = world.ready(world.run("", fields));
    let namesakes = ["DEFAULT-default", "one", "two"].map(|name| theirs(&world, name));
    assert!(world.has("MINE-small"));

    world.delete(&run);
    assert!(world.blocked(&run, "TeardownFailed").contains("several values of disputed"));
    world.edit(&run, json!({"teardown": {"playbookInline": local_play(&["include_role: {name: store}"])}}));
    assert_eq!(world.confirmed(&run), "Reported");
    assert!(!world.has("MINE-small") && namesakes.iter().all(|name| world.has(name)));
}
