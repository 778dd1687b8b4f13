//! Modules that run in a resident, on Debian with its own sshd and sudo. The cases are in `cases.yml`.

use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::{Flavour, Server, World, eventually, merged, processes_naming, promptly};

const IS_CLEAN: &str = "! pgrep python && ! find /tmp /var/tmp /home/*/.ansible/tmp /root -name 'ansible?*' | grep .";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    name: String,
    #[serde(default)]
    given: String,
    host: Option<Value>,
    tasks: Vec<Value>,
    look: Value,
    see: Value,
    only_in_residents: Option<String>,
}

fn run_on(world: &World, hosts: Value, tasks: &[Value]) -> Value {
    let playbook = json!([{"hosts": "all", "gather_facts": false, "become": true, "tasks": tasks}]).to_string();
    world.run(&playbook, json!({"inventoryInline": json!({"all": {"hosts": hosts}}).to_string()}))
}

#[test]
fn each_case_comes_out_as_expected() {
    play_cases(true, &[]);
}

#[test]
#[ignore = "the whole sweep: see docs/contributing/tests.md"]
fn each_case_comes_out_the_same_the_plain_way() {
    play_cases(false, &[]);
}

pub fn cases_come_out_as_expected(tools: &[PathBuf]) {
    play_cases(true, tools);
}

fn play_cases(has_residents: bool, tools: &[PathBuf]) {
    let world = World::new();
    let _provider = world.start_with(|command| world.put_first_on_path(command, tools));
    let cases: Vec<Case> = serde_saphyr::from_str(include_str!("cases.yml")).unwrap();
    let start = |case: &Case| {
        let host = Server::boot(&world, Flavour::Plain);
        host.run(&case.given);
        // No resident takes a flag that it does not know.
        let plain = if has_residents { json!({}) } else { json!({"ansible_become_flags": "-H -S --non-interactive"}) };
        let web = merged(merged(host.variables("deploy"), plain), case.host.clone().unwrap_or(json!({})));
        let outputs = json!({"seen": case.look, "in_resident": case.only_in_residents.clone().unwrap_or_default()});
        let tasks = [&case.tasks[..], &[json!({"set_stats": {"data": {"finale_outputs": outputs}}})]].concat();
        (run_on(&world, json!({ "web": web }), &tasks), host)
    };
    for (case, (run, host)) in cases.iter().zip(cases.iter().map(start).collect::<Vec<_>>()) {
        let synced = eventually(&case.name, || Some(world.condition(&run, "Synced")).filter(Value::is_object));
        let outputs = world.get(&run)["status"]["atProvider"]["outputs"].take();
        assert_eq!(outputs["seen"], case.see, "{}: {}", case.name, synced["message"]);
        assert_eq!(outputs["in_resident"] == true, has_residents && case.only_in_residents.is_some(), "{}", case.name);
        eventually(&format!("{}: nothing is left", case.name), || !has_residents || host.holds(IS_CLEAN));
    }
}

#[test]
fn ending_a_run_ends_its_commands_with_a_terminal_or_without_and_leaves_no_file() {
    let world = World::new();
    let (provider, host) = (world.start(&[]), Server::boot(&world, Flavour::Plain));
    let secret = uuid::Uuid::new_v4().to_string();
    let hosts = json!({"plain": host.variables("deploy"), "piped": merged(host.variables("deploy"), json!({"ansible_pipelining": true}))});
    let stubborn = "sh -c 'trap \"\" HUP TERM; sleep 1000' %s";
    let task = json!({"copy": {"dest": "/srv/{{ inventory_hostname }}", "content": "x", "validate": stubborn}, "environment": {"TOKEN": secret}});
    run_on(&world, hosts, &[task]);
    eventually("both commands run", || host.holds("[ $(pgrep -cx sleep) = 2 ]"));
    assert!(processes_naming(&secret).is_empty());
    world.crash(provider);
    eventually("nothing is left", || host.holds(&format!("! pgrep -x sleep && {IS_CLEAN}")));
}

#[test]
fn tasks_for_one_machine_run_side_by_side_and_no_other_run_uses_their_residents() {
    let world = World::new();
    let (_provider, host) = (world.start(&[]), Server::boot(&world, Flavour::Plain));
    let hosts = (0..5).map(|number| (format!("web{number}"), host.variables("deploy"))).collect();
    let meet = "touch /srv/{{ inventory_hostname }}; until [ $(ls -d /srv/web* | wc -l) = 5 ]; do sleep 0.1; done";
    world.ready(run_on(&world, Value::Object(hosts), &[json!({ "shell": meet })]));

    let tell = [
        json!({"shell": "ps -o ppid= $PPID", "register": "parent", "loop": [1, 2]}),
        json!({"set_stats": {"data": {"finale_outputs": {"ids": "{{ parent.results | map(attribute='stdout') }}"}}}}),
    ];
    let runs = [(); 2].map(|()| run_on(&world, json!({"web": host.variables("deploy")}), &tell));
    let [first, second] = runs.map(|run| world.outputs(&run)["ids"].take());
    assert!(first[0] == first[1] && first[0] != second[0], "{first} {second}");
}

#[test]
fn a_login_by_password_has_residents_also_after_a_reset() {
    let world = World::new();
    let (_provider, host) = (world.start(&[]), Server::boot(&world, Flavour::Plain));
    host.run("echo deploy:sesame | chpasswd");
    let login = json!({"ansible_password": "sesame", "ansible_ssh_extra_args": "-o PubkeyAuthentication=no"});
    let in_resident = json!({"shell": "grep -q finale-resident /proc/$PPID/cmdline"});
    let tasks = [in_resident.clone(), json!({"meta": "reset_connection"}), in_resident];
    world.ready(run_on(&world, json!({"web": merged(host.variables("deploy"), login)}), &tasks));
}

#[test]
fn residents_have_left_when_the_run_is_over_however_slow_the_link() {
    let world = World::new();
    let (_provider, host) = (world.start(&[]), Server::boot_behind(&world, Flavour::Plain, Duration::from_millis(600)));
    let tasks = [json!({"ping": {}}), json!({"ping": {}, "become": false})];
    let run = run_on(&world, json!({"web": host.variables("deploy")}), &tasks);
    promptly("it is applied", || world.condition(&run, "Synced")["status"] == "True");
    assert!(host.holds(IS_CLEAN));
}
