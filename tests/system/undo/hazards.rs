//! What somebody has come to need since the apply stays, and the receipt says why.

use serde_json::{Value, json};

use crate::footprint::host::{Host, inventory};
use crate::footprint::verdict::{applied, delete};
use crate::support::{Debian, Flavour, World, merged};

/// With these tasks, as the sudoer.
fn apply(world: &World, host: &Host, tasks: &str, for_provider: Value) -> Value {
    let playbook =
        format!("- hosts: all\n  become: true\n  gather_facts: false\n  tasks:{}", tasks.replace('\n', "\n    "));
    let spec = merged(inventory(json!({"web": host.login("deploy")})), json!({"teardown": {"leftovers": "Remove"}}));
    let run = world.run(&playbook, merged(spec, for_provider));
    applied(world, &run);
    run
}

#[track_caller]
fn assert_released(world: &World, run: &Value, reasons: &[&str]) {
    assert_eq!(delete(world, run)["message"], Value::Null);
    let receipt = world.receipt(run);
    assert!(receipt.starts_with("Undone") && reasons.iter().all(|reason| receipt.contains(reason)), "{receipt}");
}

#[test]
fn an_account_that_owns_files_elsewhere_and_a_package_that_something_needs_stay() {
    let world = World::new();
    let host = Host::boot(&world, Flavour::Plain, "wheel; rpms; mkdir -m 1777 /srv/drop");
    let _provider = world.start(&Debian::provider_flags());
    let tasks = "
- apt: {name: [tree, jq]}
- command: {cmd: dnf --assumeyes --releasever=1 install shop, creates: /opt/shop}
- pip: {name: greeter, extra_args: --no-index --find-links /srv/wheels --break-system-packages}
- user: {name: '{{ item }}', shell: /bin/sh}
  loop: [ann, bob]
- {cron: {name: report, special_time: daily, job: /bin/true}, become_user: bob}
- {copy: {dest: /home/bob/notes, content: x}, become_user: bob}";
    let run = apply(&world, &host, tasks, json!({}));
    host.server.run(
        r"runuser -u ann touch /srv/drop/report
        echo '@daily root tree /srv' >/etc/cron.d/listing
        mkdir -p /tmp/agent/DEBIAN
        printf '%s\n' 'Package: agent' 'Version: 1' 'Architecture: all' 'Depends: libonig5' >/tmp/agent/DEBIAN/control
        dpkg-deb --build /tmp/agent /tmp/agent.deb; dpkg --install /tmp/agent.deb; rm -r /tmp/agent*",
    );

    let reasons = [
        "it owns /srv/drop/report, and is locked: user:ann",
        "/etc/cron.d/listing calls it: package:tree",
        "package:agent needs it: package:libonig5",
    ];
    assert_released(&world, &run, &reasons);
    let theirs = ["file:/etc/cron.d/listing", "file:/srv/drop/report", "package:agent"];
    host.has_only(&[&theirs[..], &["user:ann", "group:ann", "package:tree", "package:libonig5"]].concat());
    assert!(host.server.holds("grep -q '^ann:!.*:1:$' /etc/shadow"));
}

#[test]
fn our_daemons_stop_first_what_they_write_then_is_data_and_others_lose_our_settings() {
    let world = World::new();
    let host = Host::boot(
        &world,
        Flavour::Systemd,
        "daemon; systemctl start systemd-logind; echo theirs >/etc/guest.conf
        systemd-run --unit=guest sh -c 'cp /etc/guest.conf /run/loaded; exec sleep infinity'",
    );
    let _provider = world.start(&[]);
    let tasks = r#"
- apt: {name: memcached}
- service: {name: memcached, state: started}
- lineinfile: {path: /etc/memcached.conf, regexp: '^-m', line: -m 32}
- file: {path: /srv/shop, state: directory}
- copy: {dest: /etc/guest.conf, content: ours}
- service: {name: guest, state: restarted}
- copy:
    dest: /etc/systemd/system/shopd.service
    content: "[Service]\nExecStart=shopd infinity\nExecStopPost=touch /srv/shop/dump\n[Install]\nWantedBy=multi-user.target"
- systemd: {name: shopd, state: started, enabled: true}"#;
    let run = apply(&world, &host, tasks, json!({}));
    host.server.run("systemd-run --unit=till --property=Requires=shopd.service sleep infinity");
    let before = host.residue();

    let block = delete(&world, &run);
    assert!(block["message"].as_str().unwrap().contains("till.service runs, and would be stopped with it"), "{block}");
    assert_eq!(host.residue(), before);

    host.server.run("systemctl stop till");
    world.request_reconcile(&run);
    assert!(world.receipt(&run).contains("it holds data, or something else that stays: directory:/srv/shop"));
    host.has_only(&["directory:/srv/shop"]);
    assert!(host.server.holds("test -f /srv/shop/dump && grep -q theirs /run/loaded"));
}

#[test]
fn a_package_stays_for_an_object_that_claims_what_depends_on_it_but_not_for_one_on_a_clone() {
    let world = World::new();
    let [host, clone] = [(); 2].map(|()| Host::boot(&world, Flavour::Plain, ""));
    let key = host.server.run("cat /etc/ssh/ssh_host_ed25519_key");
    clone.server.run(&format!("cd /etc/ssh; printf '%s' '{key}' >ssh_host_ed25519_key; rm ssh_host_ed25519_key.pub"));
    let _provider = world.start(&[]);
    let install =
        |host, name| apply(&world, host, &format!("\n- apt: {{name: {name}, state: '{{{{ state }}}}'}}"), json!({}));
    let [library, tool, _] = [install(&host, "libjq1"), install(&host, "jq"), install(&clone, "jq")];

    assert_released(&world, &library, &["package:jq needs it: package:libjq1"]);
    assert!(host.server.holds("jq --version"));
    assert_eq!(delete(&world, &tool), Value::Null);
    assert!(!host.server.holds("jq --version") && clone.server.holds("jq --version"));
}

#[test]
fn a_package_that_apt_would_refuse_to_remove_stays_and_holds_no_other() {
    let world = World::new();
    let given = r"mkdir -p /srv/fsck/DEBIAN; cd /srv
        printf '%s\n' 'Package: fsck' 'Version: 1' 'Architecture: all' 'Important: yes' >fsck/DEBIAN/control
        dpkg-deb --build fsck fsck.deb";
    let host = Host::boot(&world, Flavour::Plain, given);
    let _provider = world.start(&[]);
    let run = apply(&world, &host, "\n- apt: {deb: /srv/fsck.deb}\n- apt: {name: tree}", json!({}));

    assert_released(&world, &run, &["the system counts it as essential: package:fsck"]);
    host.has_only(&["package:fsck"]);
}

#[test]
fn no_purge_takes_a_file_that_came_between_two_installs() {
    let world = World::new();
    let host = Host::boot(&world, Flavour::Plain, "");
    let _provider = world.start(&[]);
    let run = apply(
        &world,
        &host,
        "\n- apt: {name: '{{ item }}'}\n  loop: '{{ tools }}'",
        json!({"vars": {"tools": ["nginx"]}}),
    );
    host.server.run("mkdir -p /var/lib/nginx/store; echo 1 >/var/lib/nginx/store/orders");
    world.edit(&run, json!({"vars": {"tools": ["nginx", "tree"]}}));
    applied(&world, &run);

    assert_released(&world, &run, &["a purge might delete /var/lib/nginx/store/orders"]);
    assert!(host.server.holds("test -f /var/lib/nginx/store/orders && ! command -v nginx && ! command -v tree"));
}

#[test]
fn a_call_is_not_undone_and_its_block_has_the_task_that_removes_it() {
    let world = World::new();
    let host = Host::boot(&world, Flavour::Plain, "service postgresql start");
    let _provider = world.start(&Debian::provider_flags());
    let task =
        "\n- {community.postgresql.postgresql_db: {name: shop, login_password: hunter22}, become_user: postgres}";
    let run = apply(&world, &host, task, json!({}));

    let message = delete(&world, &run)["message"].as_str().unwrap().to_owned();
    let (_, rest) = message.split_once("those that made them:").expect(&message);
    let task = &rest[..rest.find("\nHave").unwrap()];
    assert!(!message.contains("hunter22"));
    world.edit(
        &run,
        json!({"teardown": {"playbookInline": format!("- hosts: all\n  gather_facts: false\n  tasks:{task}")}}),
    );
    world.gone(&run);
    host.has_only(&[]);
}

#[test]
fn a_teardown_takes_no_account_or_home_that_another_object_needs() {
    let world = World::new();
    let host = Host::boot(&world, Flavour::Plain, "");
    let _provider = world.start(&[]);
    let accounts = "\n- user: {name: '{{ item }}', state: '{{ state }}', remove: true}\n  loop: [ann, bob]";
    let owner = apply(&world, &host, accounts, json!({}));
    let files = "\n- copy: {dest: /srv/report, content: x, owner: ann}\n- copy: {dest: /home/bob/notes, content: x}";
    apply(&world, &host, files, json!({}));
    delete(&world, &owner);
    assert!(host.server.holds("grep -q '^ann:.*::$' /etc/shadow && test -f /home/bob/notes"));
}
