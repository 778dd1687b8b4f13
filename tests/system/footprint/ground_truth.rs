//! The other tests are only as good as their hosts, and as what `residue` sees there.

use serde_json::json;

use super::host::{Host, inventory};
use super::verdict::applied;
use crate::support::{Flavour, World};

/// Asks for the events of the root filesystem, with files named by their handles.
const FANOTIFY: &str = "python3 -c '
import ctypes
libc = ctypes.CDLL(None)
FAN_REPORT_DFID_NAME, FAN_MARK_ADD_FILESYSTEM, FAN_CREATE = 0xC00, 0x101, ctypes.c_uint64(0x100)
exit(libc.fanotify_mark(libc.fanotify_init(FAN_REPORT_DFID_NAME, 0), FAN_MARK_ADD_FILESYSTEM, FAN_CREATE, -1, b\"/\"))
'";

#[test]
fn residue_sees_each_kind_of_thing_come_and_go() {
    let things = [
        ("file:/etc/new", "touch /etc/new", "rm /etc/new"),
        ("directory:/opt/new", "mkdir -p /opt/new/inner", "rm -r /opt/new"),
        ("line:/etc/hosts", "echo new >>/etc/hosts", "sed -i /new/d /etc/hosts"),
        ("missing:/etc/issue", "mv /etc/issue /var/cache", "mv /var/cache/issue /etc"),
        ("line:/var/spool/cron/crontabs/root", "echo '@daily true' | crontab -", "crontab -r"),
        ("package:tree", "dpkg --install /srv/packages/tree_*.deb", "dpkg --remove tree"),
        ("package:shop-data", "rpm --install /srv/rpms/RPMS/*/shop-data-*", "rpm --erase shop-data"),
        ("user:ann", "useradd -g users ann", "userdel ann"),
        ("user:deploy", "gpasswd --add deploy staff", "gpasswd --delete deploy staff"),
        ("group:new", "groupadd new", "groupdel new"),
        ("unit:new.service", "systemd-run --unit=new sleep infinity", "systemctl stop new"),
        ("process:shopd", "setsid --fork shopd infinity >/dev/null 2>&1", "pkill --exact shopd"),
    ];
    let world = World::new();
    let host = Host::boot(&world, Flavour::Systemd, "daemon; rpms");
    host.server.run(&things.map(|(_, make, _)| make).join("\n"));
    host.has_only(&things.map(|(thing, ..)| thing));
    host.server.run(&things.map(|(.., remove)| remove).join("\n"));
    host.has_only(&[]);
}

#[test]
fn each_flavour_is_reached_over_ssh_and_takes_fanotify_or_not() {
    let world = World::new();
    let [plain, systemd, without] =
        [Flavour::Plain, Flavour::Systemd, Flavour::WithoutFanotify].map(|flavour| Host::boot(&world, flavour, ""));
    let hosts = [&plain, &systemd, &without];
    assert_eq!(hosts.map(|host| host.server.holds(FANOTIFY)), [true, true, false]);

    let _provider = world.start(&[]);
    let playbook =
        "[{hosts: all, gather_facts: false, become: true, tasks: [group: {name: new, state: '{{ state }}'}]}]";
    let logins =
        json!({"a": plain.login("root"), "b": systemd.login("deploy"), "c": without.server.variables("deploy")});
    let run = world.run(playbook, inventory(logins));
    applied(&world, &run);
    hosts.iter().for_each(|host| host.has_only(&["group:new"]));
    world.delete(&run);
    world.receipt(&run);
    hosts.iter().for_each(|host| host.has_only(&[]));
}
