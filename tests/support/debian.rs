//! A throwaway Debian system for playbooks that change one. It has its own files, processes and network.

mod cgroup;
mod residue;
mod ssh;

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use self::cgroup::Cgroup;
use super::{World, processes};

pub use self::{residue::Snapshot, ssh::Server};

const BOOTSTRAP: &str = include_str!("debian/bootstrap.sh");
const BOOT: &str = include_str!("debian/boot.sh");
const SYSTEMD: &str = include_str!("debian/systemd.sh");
pub(super) const PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// Ansible's bundle of collections, among them the `chroot` connection.
static COLLECTIONS: LazyLock<PathBuf> = LazyLock::new(|| {
    let installing = finale::sandbox::conda_environment("collections", &["ansible=13.4.0", "python=3.14"]);
    let prefix = tokio::runtime::Runtime::new().unwrap().block_on(installing).unwrap_or_else(|error| panic!("{error}"));
    prefix.join("lib/python3.14/site-packages")
});

/// The root that every system starts from, and that none changes.
pub(super) static BASE: LazyLock<PathBuf> = LazyLock::new(|| {
    let may_unshare = isolated("true", &[]).status().is_ok_and(|status| status.success());
    assert!(may_unshare, "these tests need util-linux, and root with CAP_SYS_ADMIN to make namespaces and mounts");
    let cache = COLLECTIONS.ancestors().nth(4).unwrap();
    let base = cache.join(format!("debian-{}", hex::encode(&Sha256::digest(BOOTSTRAP)[..4])));
    let status = isolated(BOOTSTRAP, &[]).arg(&base).status().unwrap();
    assert!(status.success(), "cannot bootstrap Debian, which takes apt, perl and a Debian machine: {status}");
    base
});

/// A script with its own mounts and processes, all of which end with the calling thread, however that ends.
pub(super) fn isolated(script: &str, namespaces: &[&str]) -> Command {
    let mut command = Command::new("setpriv");
    command.args(["--pdeathsig", "KILL", "unshare", "--mount", "--pid", "--mount-proc", "--kill-child"]);
    command.args(namespaces).args(["sh", "-c", script, "finale-debian"]).env("PATH", PATH);
    command
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
pub enum Flavour {
    /// Process 1 is a shell, and no package starts its daemon.
    #[default]
    Plain,
    /// The same, on a filesystem that fanotify refuses.
    WithoutFanotify,
    /// Process 1 is systemd. It takes a version 2 cgroup that can be written to.
    Systemd,
}

pub struct Debian {
    unshare: Child,
    /// The id of its process 1, as this machine sees it.
    init: String,
    /// Takes the arguments of `chroot`, and enters the other namespaces as well.
    enter: PathBuf,
    /// Only under systemd.
    cgroup: Option<Cgroup>,
}

impl Debian {
    pub fn boot(world: &World) -> Self {
        Self::boot_as(world, Flavour::Plain)
    }

    fn boot_as(world: &World, flavour: Flavour) -> Self {
        // fanotify names files by their handles, which an overlay has only with these options.
        let handles = if flavour == Flavour::WithoutFanotify { "off" } else { "on" };
        let mut boot = isolated(BOOT, &["--net", "--uts", "--ipc"]);
        boot.arg(&*BASE).arg(format!("index={handles},nfs_export={handles}"));
        let cgroup = (flavour == Flavour::Systemd).then(Cgroup::new);
        if let Some(cgroup) = &cgroup {
            boot.arg(cgroup.path()).arg(SYSTEMD);
        }
        let mut unshare = boot.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let said = BufReader::new(unshare.stdout.take().unwrap()).lines().next();
        assert_eq!(said.transpose().unwrap().as_deref(), Some("booted"));
        let init = fs::read_to_string(format!("/proc/{0}/task/{0}/children", unshare.id())).unwrap().trim().to_owned();

        let enter = world.scratch("debian").join("enter");
        let nsenter = format!("nsenter --target {init} --mount --pid --net --uts --ipc");
        let script = format!("#!/bin/sh\nshift\nexec env -i PATH={PATH} HOME=/root LANG=C.UTF-8 {nsenter} \"$@\"\n");
        fs::write(&enter, script).unwrap();
        fs::set_permissions(&enter, fs::Permissions::from_mode(0o700)).unwrap();
        Self { unshare, init, enter, cgroup }
    }

    /// The provider's flags for a playbook that runs here.
    pub fn provider_flags() -> [&'static str; 2] {
        ["--ansible-collections-path", COLLECTIONS.to_str().unwrap()]
    }

    /// `forProvider` with this system as the only host, `debian`.
    pub fn inventory(&self) -> Value {
        let host = json!({
            "ansible_connection": "community.general.chroot",
            "ansible_host": self.root(),
            "ansible_chroot_exe": self.enter,
            "ansible_pipelining": true,
            "ansible_python_interpreter": "/usr/bin/python3",
        });
        json!({"inventoryInline": json!({"all": {"hosts": {"debian": host}}}).to_string()})
    }

    /// Its files, as this machine sees them.
    pub fn root(&self) -> PathBuf {
        Path::new("/proc").join(&self.init).join("root")
    }

    /// Runs a shell script that must succeed, and returns what it printed.
    #[track_caller]
    pub fn run(&self, script: &str) -> String {
        let output = self.shell(script);
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into()
    }

    /// Whether a shell condition is true.
    pub fn holds(&self, condition: &str) -> bool {
        let output = self.shell(&format!("if {{ {condition}; }} >&2; then echo true; else echo false; fi"));
        String::from_utf8(output.stdout).unwrap().trim().parse().expect(condition)
    }

    /// Of all its processes, whether they have ended or not.
    pub fn cpu(&self) -> Duration {
        processes::cpu_of_tree(self.unshare.id())
    }

    /// Ends the system as the death of the test would.
    pub fn kill(&mut self) {
        self.unshare.kill().unwrap();
    }

    fn shell(&self, script: &str) -> Output {
        Command::new("sh").arg(&self.enter).args(["/", "sh", "-ec", script]).output().unwrap()
    }
}

impl Drop for Debian {
    /// `wait` closes the stdin of process 1, and the kernel ends all others before that is seen to exit.
    fn drop(&mut self) {
        // systemd does not read its stdin.
        if self.cgroup.is_some() {
            self.kill();
        }
        self.unshare.wait().unwrap();
    }
}
