//! What a run gets: credentials, environment, inventories and variables.

use std::os::unix::fs::PermissionsExt;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::inputs::{credential, local_play, source, using, var_file};
use crate::support::{JOURNALLED, NAMESPACED_API, World, eventually, merged, resource};

/// A play whose outputs are the values of expressions.
fn reporting(expressions: &[(&str, &str)]) -> String {
    let outputs: Value = expressions.iter().map(|(name, value)| (*name, format!("{{{{ {value} }}}}"))).collect();
    local_play(&[&format!("set_stats: {}", json!({"data": {"finale_outputs": outputs}}))])
}

/// Text that does not compress to less than half.
fn noise(seed: u8, length: usize) -> String {
    (0..length / 64).map(|at| hex::encode(Sha256::digest(format!("{seed} {at}")))).collect()
}

#[test]
fn credentials_from_every_source_are_private_files_that_a_playbook_names_by_relative_path() {
    let world = World::new();
    let provider = world.start_with(|command| {
        command.env("TOKEN", "from the environment").env("REGION", "the provider's").env("ZONE", "inherited");
        command.args(["--artifacts-history-limit", "1"]);
    });
    world.write("mounted", "from the disk");
    let secret = world.secret(json!({}));
    world.patch(&secret, json!({"data": {"key": BASE64_STANDARD.encode(b"\xff\0binary\r\n")}}));
    let config = world.config(json!({
        "credentials": [
            merged(source(&secret, "key"), json!({"filename": "keys/of a secret"})),
            {"filename": "of-env", "source": "Environment", "env": {"name": "TOKEN"}},
            {"filename": "of-disk", "source": "Filesystem", "fs": {"path": world.dir.join("mounted")}},
            {"filename": "empty", "source": "None"},
        ],
        "vars": [{"key": "REGION", "value": "first"}, {"key": "REGION", "value": "last $HOME"}],
    }));
    let playbook = local_play(&[
        r#"shell: cat 'of a secret' of-env empty - > {{ dir }}/seen; echo "$REGION, $ZONE" > {{ dir }}/environment"#,
    ]) + "      args: {stdin: \"{{ lookup('file', 'of-disk') }}\"}\n";
    let run = world.ready(world.create(using(&config, world.manifest(&playbook, json!({})))));
    assert_eq!(std::fs::read(world.dir.join("seen")).unwrap(), b"\xff\0binary\r\nfrom the environmentfrom the disk\n");
    assert_eq!(world.read("environment"), "last $HOME, inherited\n");
    let folder = provider.folder(&run);
    let mode = |name: &str| folder.join(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(["..", ".", "of-env", "hosts", "env/extravars"].map(mode), [0o700, 0o700, 0o600, 0o600, 0o600]);

    world.patch(&config, json!({"spec": {"credentials": []}}));
    world.edit(&run, json!({"playbookInline": reporting(&[("is_left", "'of-env' is exists")])}));
    assert_eq!(world.outputs(&run), json!({"is_left": false}));
    assert_eq!(provider.artifacts(&run).len(), 1);
}

#[test]
fn inventories_are_joined_in_order_and_may_be_a_script() {
    let world = World::new();
    let _provider = world.start(&[]);
    let secret = world.secret(json!({
        "yaml": "\u{feff}---\r\ndb:\r\n  hosts:\r\n    d1:\r\n",
        "json": r#"{"db": {"hosts": {"d2": null}}}"#,
        "ini": "[web]\r\nw1",
        "script": "#!/bin/sh\r\ngroup=web",
    }));
    let playbook = reporting(&[("web", "groups.web"), ("db", "groups.db | default([])")]);
    let inventories = ["yaml", "json", "ini"].map(|key| source(&secret, key));
    let joined = world.run(&playbook, json!({"inventories": inventories, "inventoryInline": "w2"}));
    let rest = r#"echo "{\"$group\": [\"s1\"], \"_meta\": {\"hostvars\": {}}}""#;
    let script =
        json!({"executableInventory": true, "inventories": [source(&secret, "script")], "inventoryInline": rest});
    let script = world.run(&playbook, script);
    assert_eq!(world.outputs(&joined), json!({"web": ["w1", "w2"], "db": ["d1", "d2"]}));
    assert_eq!(world.outputs(&script), json!({"web": ["s1"], "db": []}));
}

#[test]
fn later_var_files_win_and_vars_win_over_all_and_a_secret_is_never_a_template() {
    let world = World::new();
    let _provider = world.start(&[]);
    let map = world.config_map(json!({
        "first": "\u{feff}---\r\n---\r\na: 1\r\nb: 1\r\nc: 1\r\nd: 1\r\nsum: '{{ a + 1 }}'\r\nanswer: n\r\n---\r\n",
        "empty": "# nothing yet\n",
        "last": "{\n\t\"c\": 3,\n\t\"d\": 3\n}",
    }));
    let secret = world.secret(json!({"vars": "\u{feff}b: 2\r\nc: 2\r\nwords: ['{{ 6 * 7 }}', '0123', '{% if']\r\n"}));
    let files = [var_file(&map, "first"), var_file(&map, "empty"), var_file(&secret, "vars"), var_file(&map, "last")];
    let playbook = reporting(&[
        ("all", "[a, b, c, d, sum | int, answer]"),
        ("words", "words | join('|') | list | reverse | join"),
    ]);
    let run = world.run(&playbook, json!({"varFiles": files, "vars": {"d": 4}}));
    let words = String::from_iter("{{ 6 * 7 }}|0123|{% if".chars().rev());
    assert_eq!(world.outputs(&run), json!({"all": [1, 2, 3, 4, 2, "n"], "words": words}));
}

#[test]
fn an_edited_var_file_is_applied_and_a_rotated_credential_is_only_recorded() {
    let world = World::new();
    let _provider = world.start(&["--poll", "200ms"]);
    let (map, secret) = (world.config_map(json!({"vars": "text: old"})), world.secret(json!({"key": "old"})));
    let config = world.config(json!({"credentials": [credential(&secret, "key")]}));
    let manifest = world.manifest(JOURNALLED, json!({"varFiles": [var_file(&map, "vars")]}));
    let run = world.ready(world.create(using(&config, manifest)));

    let record = world.record(&run);
    world.patch(&secret, json!({"stringData": {"key": "new"}}));
    eventually("the record follows", || world.record(&run) != record);
    world.patch(&map, json!({"data": {"vars": null}}));
    world.fails_with(&run, r#"has no key "vars""#);
    world.patch(&map, json!({"data": {"vars": "text: new"}}));
    eventually("the new text is applied", || world.read("thing") == "new");
    assert_eq!(world.runs("present"), 2);
}

#[test]
fn secret_values_reach_neither_status_nor_events_nor_logs_nor_artifacts() {
    let world = World::new();
    let provider = world.start(&["--debug"]);
    let secret = world.secret(json!({
        "key": "[default]\ntoken = hunter-credential\n",
        "hosts": "localhost ansible_connection=local of_host='hunter inventory'",
        "vars": "of_file: {nested: \"hunter\\\"file\"}",
    }));
    let config = world.config(json!({"credentials": [credential(&secret, "key")]}));
    let playbook = local_play(&[
        r#"set_fact: {all: "{{ lookup('ini', 'token', section='default', file='key') }} {{ of_host }} {{ of_file }}"}"#,
        r#"set_stats: {data: {finale_outputs: {leak: "{{ of_host }}"}, finale_connection_details: {a: "{{ 'retnuh-detail' | replace('retnuh', 'hun' ~ 'ter') }}"}}}"#,
        r#"{name: "Use {{ of_file.nested }}", debug: {var: all}, loop: ["{{ of_host }}"]}"#,
        r#"{fail: {msg: "refused {{ all }} {{ 'hun' ~ 'ter-detail' }}"}, when: fails}"#,
    ]);
    let inputs = json!({"inventories": [source(&secret, "hosts")], "varFiles": [var_file(&secret, "vars")]});
    let manifest = world.manifest(&playbook, merged(inputs, json!({"vars": {"fails": false}})));
    let run = world.create(using(&config, manifest));
    assert_eq!(world.outputs(&run), json!({"leak": "***"}));
    world.edit(&run, json!({"vars": {"fails": true}}));
    world.fails_with(&run, "refused *** *** {'nested': '***'} ***");
    world.event(&run, "CannotUpdateExternalResource");

    let said = [world.get(&run)["status"].to_string(), json!(world.events(&run)).to_string(), provider.log()];
    for text in said.into_iter().chain(provider.artifacts(&run)) {
        assert!(text.contains("***") && !text.contains("hunter"), "{text}");
    }
}

#[test]
fn each_bad_input_is_named_before_anything_runs_and_can_be_deleted() {
    let world = World::new();
    let provider = world.start(&[]);
    let secret = world.secret(json!({"list": "- hunter2", "broken": "a: [hunter2", "key": "a"}));
    let missing = resource("v1", "Secret", Some(&world.namespace), "missing", json!({}));
    let large =
        [1, 2].map(|seed| var_file(&world.config_map(json!({"a": format!("a: x{}", noise(seed, 600_000))})), "a"));
    let with = |for_provider: Value| world.manifest(JOURNALLED, for_provider);
    let configured = |spec: Value| using(&world.config(spec), with(json!({})));
    let with_file =
        |name: &str, source: Value| configured(json!({"credentials": [merged(source, json!({"filename": name}))]}));
    let from_git = |git: Value| world.manifest("", json!({"playbook": "site.yml", "git": git}));
    let cases = [
        (with_file("a", source(&missing, "key")), format!("Secret {}/missing does not exist", world.namespace)),
        (with_file("a", source(&secret, "other")), r#"has no key "other""#.into()),
        (with_file("a", json!({"source": "Secret"})), "needs the field secretRef".into()),
        (with_file("a", json!({"source": "Environment", "env": {"name": "UNSET"}})), r#"variable "UNSET""#.into()),
        (with_file("a", json!({"source": "Filesystem", "fs": {"path": world.dir}})), "not a regular file".into()),
        (with_file("a", json!({"source": "InjectedIdentity"})), "use the source Filesystem".into()),
        (with_file("../a", source(&secret, "key")), "no file within the working directory".into()),
        (with_file("playbook.yml", source(&secret, "key")), "would overwrite".into()),
        (with_file(&"a".repeat(256), source(&secret, "key")), "shorten it".into()),
        (configured(json!({"vars": [{"key": "A=B", "value": ""}]})), "cannot be an environment variable".into()),
        (configured(json!({"requirements": "roles: a"})), "`roles` that is not a list".into()),
        (
            merged(with(json!({})), json!({"spec": {"providerConfigRef": {"name": "b"}}})),
            "ProviderConfig b does".into(),
        ),
        (with(json!({"inventories": [source(&missing, "key")]})), "inventories[0]: Secret".into()),
        (with(json!({"varFiles": [var_file(&secret, "list")]})), "is not a mapping".into()),
        (
            with(json!({"varFiles": [var_file(&secret, "broken")]})),
            "varFiles[0] is not valid YAML at line 2, column 1".into(),
        ),
        (with(json!({ "varFiles": large })), "has 512 KiB for them".into()),
        (from_git(json!({"url": "--upload-pack=true"})), r#"git.url begins with "-""#.into()),
        (from_git(json!({"url": world.dir, "ref": "--all"})), r#"git.ref begins with "-""#.into()),
        (from_git(json!({"url": world.dir})), "cannot read the repository".into()),
        (
            merged(with(json!({})), json!({"spec": {"publishConnectionDetailsTo": {"name": "a"}}})),
            "use spec.writeConnectionSecretToRef".into(),
        ),
        (
            merged(with(json!({})), json!({"metadata": {"annotations": {finale_apis::ansible::RUN_POLICY: "Often"}}})),
            "write ObserveAndDelete or CheckWhenObserve".into(),
        ),
    ];
    for (manifest, cause) in cases {
        let run = world.create(manifest);
        assert!(!world.fails_with(&run, &cause).contains("hunter2"));
        world.delete(&run);
        world.gone(&run);
        let folder = provider.folder(&run);
        eventually("the working folder is removed", || !folder.exists());
    }
    assert_eq!(world.journal(), [""; 0]);
}

#[test]
fn outputs_past_the_limit_are_refused_and_the_work_is_still_torn_down() {
    let world = World::new();
    let _provider = world.start(&[]);
    let report = "    - set_stats: {data: {finale_outputs: {large: \"{{ 'x' * 140000 }}\"}}}\n";
    let run = world.run(&format!("{JOURNALLED}{report}"), json!({"teardown": {"confirm": "Trust"}}));
    world.fails_with(&run, "finale_outputs is larger than 128 KiB");
    world.delete(&run);
    world.gone(&run);
    assert!(!world.has("thing"));
}

#[test]
fn a_namespaced_object_reads_only_secrets_of_its_own_namespace() {
    let world = World::new();
    let _provider = world.start_with(|command| {
        command.env("TOKEN", "shared");
    });
    let elsewhere =
        world.create(resource("v1", "Secret", Some("default"), &world.namespace, json!({"stringData": {"a": "a: 1"}})));
    let of_provider = json!({"filename": "token", "source": "Environment", "env": {"name": "TOKEN"}});
    let of_disk = json!({"source": "Filesystem", "fs": {"path": world.dir.join("hosts")}});
    let config = |kind: &str, namespace: Option<&str>, credentials: Value| {
        let spec = json!({"spec": {"credentials": credentials}});
        world.create(resource(NAMESPACED_API, kind, namespace, &World::unique("config"), spec))
    };
    let with = |for_provider: Value| world.namespaced_manifest(JOURNALLED, for_provider);
    let with_own = |credential: Value| {
        using(&config("ProviderConfig", Some(&world.namespace), json!([credential])), with(json!({})))
    };
    let not_here = format!("Secret {0}/{0} does not exist", world.namespace);
    for (manifest, cause) in [
        (with(json!({"varFiles": [var_file(&elsewhere, "a")]})), not_here.as_str()),
        (with(json!({"inventories": [source(&elsewhere, "a")]})), &not_here),
        (with_own(credential(&elsewhere, "a")), &not_here),
        (with(json!({"inventories": [of_disk]})), "may not use the source Filesystem"),
        (with_own(of_provider.clone()), "may not use the source Environment"),
        (using(&config("ProviderConfig", Some("default"), json!([])), with(json!({}))), "does not exist"),
    ] {
        world.fails_with(&world.create(manifest), cause);
    }

    let shared = config("ClusterProviderConfig", None, json!([of_provider, credential(&elsewhere, "a")]));
    world.patch(&shared, json!({"spec": world.confined_if_possible(json!({}))}));
    let playbook = reporting(&[("found", "['token', 'a'] | select('exists') | length")]);
    let run = world.create(using(&shared, world.namespaced_manifest(&playbook, json!({}))));
    assert_eq!(world.outputs(&run), json!({"found": 2}));
}
