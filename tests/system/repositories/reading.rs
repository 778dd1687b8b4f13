//! What Ansible reads for a run: var files, vaults and inventories.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::inputs::{local_play, report, source, using, var_file};
use crate::support::{JOURNALLED, ProviderProcess, Repository, World, eventually, merged};

const PASSWORD: &str = "vault-word";
const LOCAL: &str = "[all:vars]\nansible_connection=local\nansible_python_interpreter=python3\n";

fn start(world: &World, tools: &[PathBuf]) -> ProviderProcess {
    world.start_with(|command| world.put_first_on_path(command, tools))
}

fn with_password(world: &World, password: &str, manifest: Value) -> Value {
    using(&world.config_with(json!({ "word": password }), &[("ANSIBLE_VAULT_PASSWORD_FILE", "word")]), manifest)
}

pub fn var_files_and_vaults_mean_what_they_mean_to_ansible(tools: &[PathBuf]) {
    let world = World::new();
    let provider = start(&world, tools);
    let plain = "ports: {443: secure}\nday: 2025-01-31\nhuge: 123456789012345678901234567890\nlast: |\n  hunter-open";
    let secret = world.secret(json!({
        "plain": plain,
        "whole": world.vault("whole: 'hunter-{{ 6 * 7 }}'", PASSWORD).replace('\n', "\r\n"),
        "single": world.vaulted("single", "hunter-{{ 7 * 7 }}", PASSWORD),
    }));
    let map = world.config_map(json!({"whole": world.vault("sum: '{{ 1 + 1 }}'", PASSWORD), "open": "tail: >\n  end"}));
    let files = [("plain", &secret), ("whole", &secret), ("single", &secret), ("whole", &map), ("open", &map)];
    let values = "{{ [ports[443], day.year, huge + 1, last, copied.whole, copied.single, sum, tail] | join('|') }}";
    let playbook = local_play(&[
        r#"set_fact: {copied: {whole: "{{ whole }}", single: "{{ single }}"}}"#,
        &json!({"copy": {"dest": "{{ dir }}/values", "content": values}}).to_string(),
        &report(json!({"shown": "{{ last }} {{ whole }} {{ single }} {{ huge }}"})),
    ]);
    let manifest = world.manifest(&playbook, json!({"varFiles": files.map(|(key, object)| var_file(object, key))}));
    let run = world.create(with_password(&world, PASSWORD, manifest));
    assert_eq!(world.outputs(&run), json!({"shown": "*** *** *** ***"}));
    let expected = "secure|2025|123456789012345678901234567891|hunter-open|hunter-{{ 6 * 7 }}|hunter-{{ 7 * 7 }}|2|end";
    assert_eq!(world.read("values"), expected);
    assert!(!provider.artifacts(&run).concat().contains("hunter"));
}

pub fn each_file_that_cannot_be_read_is_named_without_a_secret(tools: &[PathBuf]) {
    let world = World::new();
    let provider = start(&world, tools);
    let secret = world.secret(json!({
        "list": "- hunter2",
        "broken": "a: b\nc: !hunter2 [",
        "vault": world.vault("a: hunter2", PASSWORD),
        "sound": "[web]\none\n",
        "ini": "two\nthree password=two hunter2\n",
        "yaml": "all:\n  hosts:\n    one: {password: *hunter2}\n",
    }));
    let variables = world.vaulted("late", "hunter2", PASSWORD);
    let site = format!("{JOURNALLED}- {{hosts: web, gather_facts: false, tasks: [debug: {{var: late}}]}}\n");
    let files = [("site.yml", &*site), ("hosts", "[web]\none"), ("group_vars/web.yml", &variables)];
    let repository =
        merged(Repository::new(world.scratch("site"), &files).site(), json!({"inventoryPaths": ["hosts"]}));
    let later = format!("{JOURNALLED}- {{hosts: localhost, vars_files: [late.yml], tasks: [debug: {{var: late}}]}}\n");
    let later = Repository::new(world.scratch("later"), &[("site.yml", &later), ("vars/late.yml", &variables)]).site();
    let with = |fields: Value| world.manifest(JOURNALLED, fields);
    let vars = |key| with(json!({"varFiles": [var_file(&secret, key)]}));
    let inventories =
        |keys: &[&str]| with(json!({"inventories": Vec::from_iter(keys.iter().map(|key| source(&secret, key)))}));
    let cases: [(Value, &[&str]); 11] = [
        (vars("list"), &["varFiles[0] is not a mapping"]),
        (vars("broken"), &["varFiles[0] is not valid YAML at line "]),
        (vars("vault"), &["varFiles[0] cannot be opened", "ANSIBLE_VAULT_PASSWORD_FILE"]),
        (
            with_password(&world, "mistyped", vars("vault")),
            &["varFiles[0] cannot be opened", "ANSIBLE_VAULT_PASSWORD_FILE"],
        ),
        (
            with_password(&world, "mistyped", world.manifest("", repository)),
            &["is wrong: it does not open", "group_vars/web.yml"],
        ),
        (
            with_password(&world, "mistyped", world.manifest("", later)),
            &["is wrong: it does not open", "vars/late.yml"],
        ),
        (inventories(&["sound", "ini"]), &["inventories[1] does not parse at line 2: Expected key=value"]),
        (inventories(&["yaml"]), &["inventories[0] does not parse at line 3"]),
        (inventories(&["vault"]), &["inventories[0] does not parse", "ANSIBLE_VAULT_PASSWORD_FILE"]),
        (with(json!({"inventoryInline": "[web]\none a=b c"})), &["inventoryInline does not parse at line 2", "got: c"]),
        (with(json!({"inventoryInline": "plugin: acme.cloud.hosts"})), &["there is no plugin acme.cloud.hosts"]),
    ];
    for (manifest, causes) in cases {
        let run = world.create(manifest);
        let message = world.until(&run, "Synced", "ReconcileError");
        assert!(causes.iter().all(|cause| message.contains(cause)), "{causes:?}: {message}");
        let said = message + &provider.artifacts(&run).concat();
        assert!(!said.contains("hunter"), "{said}");
        world.delete(&run);
    }
    assert_eq!(world.journal(), [""; 0]);
}

pub fn only_the_vaults_of_a_runs_own_hosts_have_to_open(tools: &[PathBuf]) {
    let world = World::new();
    let _provider = start(&world, tools);
    let theirs = world.vaulted("token", "hunter2", "another-word").replace('\n', "\n      ");
    let inventory = format!("all:\n  hosts:\n    staging: {{}}\n    production:\n      {theirs}");
    let on = |limit| {
        let fields = json!({"inventoryInline": inventory, "limit": limit});
        let playbook = "- {hosts: all, gather_facts: false, tasks: [debug: {}]}";
        world.create(with_password(&world, PASSWORD, world.manifest(playbook, fields)))
    };
    world.ready(on("staging"));
    world.fails_with(&on("production"), "is wrong: it does not open a value of the inventory");
}

const PLUGIN: &str = r#"
from ansible.plugins.inventory import BaseInventoryPlugin

DOCUMENTATION = "{name: fleet, options: {plugin: {required: true}, file: {required: true}}}"


class InventoryModule(BaseInventoryPlugin):
    NAME = "fleet"

    def verify_file(self, path):
        return path.endswith(".fleet.yml")

    def parse(self, inventory, loader, path, cache=True):
        super().parse(inventory, loader, path)
        self._read_config_data(path)
        for host, name in map(str.split, open(self.get_option("file"))):
            inventory.add_host(host, inventory.add_group("fleet"))
            inventory.set_variable(host, "folder", {1: name})
            inventory.set_variable(host, "more", loader.load_from_file("more.yml"))
"#;

pub fn a_plugin_is_configured_from_any_source_and_a_teardown_gets_what_it_listed(tools: &[PathBuf]) {
    let world = World::new();
    let _provider = start(&world, tools);
    let folder = json!({"path": "{{ dir }}/{{ label }}-{{ folder[1] }}-{{ ports[443] }}{{ more.end | length }}", "state": "{{ state | replace('present', 'directory') }}"});
    let site = json!([{"hosts": "web", "gather_facts": false, "tasks": [{ "file": folder }]}]).to_string();
    let config = format!("plugin: fleet\nfile: {}/fleet\n", world.dir.display());
    let repository = Repository::new(
        world.scratch("site"),
        &[
            ("site.yml", &site),
            ("inventory_plugins/fleet.py", PLUGIN),
            ("more.yml", &world.vaulted("end", "vault", PASSWORD)),
            ("cloud/1.yml", "all: {vars: {ports: {443: tls}}}"),
            ("cloud/2.fleet.yml", &config),
            ("cloud/3", &format!("[fleet]\n[web:children]\nfleet\n{LOCAL}")),
            ("cloud/group_vars/web.yml", "label: own"),
        ],
    );
    world.write("fleet", "one old\n");
    let manifest = |fields| with_password(&world, PASSWORD, world.manifest("", merged(repository.site(), fields)));
    let run = |fields| world.ready(world.create(manifest(fields)));
    let own = run(json!({"inventoryPaths": ["cloud"]}));
    let from_a_secret = run(json!({
        "inventoryPaths": ["cloud/1.yml", "cloud/3"],
        "inventories": [source(&world.secret(json!({ "config": config })), "config")],
        "vars": {"label": "secret"},
    }));
    assert_eq!(world.shell("echo *"), "fleet own-old-tls5 secret-old-tls5\n");

    world.write("fleet", "one new\ntwo new\n");
    world.shell("mkdir own-new-tls5");
    for run in [own, from_a_secret] {
        world.delete(&run);
        assert_eq!(world.confirmed(&run), "Removed");
    }
    assert_eq!(world.shell("echo *"), "fleet own-new-tls5\n");
}

pub fn several_selections_are_joined_for_a_teardown(tools: &[PathBuf]) {
    let world = World::new();
    let _provider = start(&world, tools);
    let task = |tag: &str| {
        let path = format!("{{{{ dir }}}}/{{{{ inventory_hostname }}}}-{tag}");
        json!({"name": tag, "file": {"path": path, "state": "{{ state | replace('present', 'directory') }}"}, "tags": [tag]})
    };
    let playbook = json!([{"hosts": "all", "gather_facts": false, "tasks": [task("a"), task("b")]}]).to_string();
    world.shell("mkdir two-a");
    let run =
        world.ready(world.run(&playbook, json!({"inventoryInline": format!("one\ntwo\n{LOCAL}"), "limit": "!two"})));
    world.edit(&run, json!({"limit": "two", "tags": ["b"]}));
    world.ready(run.clone());
    assert_eq!(world.shell("echo *"), "one-a one-b two-a two-b\n");
    world.delete(&run);
    assert_eq!((world.confirmed(&run), world.shell("echo *")), ("Removed".into(), "two-a\n".into()));
}

pub fn a_tenants_config_may_have_its_cache_and_its_log_where_it_cannot_write(tools: &[PathBuf]) {
    let world = World::new();
    let _provider = start(&world, tools);
    let closed = world.scratch("closed");
    let config = format!(
        "[defaults]\nlog_path = {0}/log\nfact_caching = jsonfile\nfact_caching_connection = {0}\n",
        closed.display()
    );
    let site =
        local_play(&[&report(json!({"was": "{{ kept | default('new') }}"})), "set_fact: {kept: old, cacheable: true}"]);
    world.shell("mkdir role site");
    let role = Repository::new(world.dir.join("role"), &[("meta/main.yml", "dependencies: []")]);
    let requirements = format!("roles: [{{name: own, src: 'git+file://{}'}}]", role.0.display());
    let files = [("site.yml", &*site), ("ansible.cfg", &config), ("requirements.yml", &requirements)];
    let repository = Repository::new(world.dir.join("site"), &files);
    let run = world.create(world.namespaced_manifest("", repository.site()));
    assert_eq!(world.outputs(&run), json!({"was": "new"}));
    world.edit(&run, json!({"vars": {"edited": true}}));
    eventually("the next run finds the fact", || world.outputs(&run) == json!({"was": "old"}));
    assert_eq!(closed.read_dir().unwrap().count(), 0);
}

mod with_the_usual_ansible {
    #[test]
    fn a_tenants_config_may_have_its_cache_and_its_log_where_it_cannot_write() {
        super::a_tenants_config_may_have_its_cache_and_its_log_where_it_cannot_write(&[]);
    }

    #[test]
    fn var_files_and_vaults_mean_what_they_mean_to_ansible() {
        super::var_files_and_vaults_mean_what_they_mean_to_ansible(&[]);
    }

    #[test]
    fn only_the_vaults_of_a_runs_own_hosts_have_to_open() {
        super::only_the_vaults_of_a_runs_own_hosts_have_to_open(&[]);
    }

    #[test]
    fn each_file_that_cannot_be_read_is_named_without_a_secret() {
        super::each_file_that_cannot_be_read_is_named_without_a_secret(&[]);
    }

    #[test]
    fn a_plugin_is_configured_from_any_source_and_a_teardown_gets_what_it_listed() {
        super::a_plugin_is_configured_from_any_source_and_a_teardown_gets_what_it_listed(&[]);
    }
}
