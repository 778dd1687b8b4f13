//! A remote host: OpenSSH on loopback, with a user and a disk of its own. It can go down and come back.

use std::fs;
use std::net::{Shutdown, TcpStream};
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::World;
use super::listener::Listener;

/// The Python is for the modules that Ansible sends.
const PACKAGES: [&str; 2] = ["openssh=10.5p1", "python=3.11.17"];

pub struct SshHost {
    listener: Listener,
    state: Arc<Mutex<State>>,
    folder: PathBuf,
    tools: PathBuf,
    /// Where the host has the world's `dir`. Only its root can enter, and the provider sees nothing there.
    pub dir: PathBuf,
}

#[derive(Default)]
struct State {
    is_down: bool,
    /// An sshd for each connection, as under inetd, so that the port stays the test's while the host is down.
    sessions: Vec<(Child, TcpStream)>,
}

impl SshHost {
    pub fn start(world: &World) -> Self {
        let (folder, tools) = (world.scratch("host"), world.conda("ssh", &PACKAGES).join("bin"));
        furnish(&folder, &tools);
        let mut serve = Command::new("unshare");
        serve.args([
            "--map-root-user",
            "--mount",
            "--pid",
            "--kill-child",
            "sh",
            "-c",
            include_str!("sshd.sh"),
            "sshd.sh",
        ]);
        serve.args([&folder, &world.dir, &tools.join("sshd")]);
        let state = Arc::new(Mutex::new(State::default()));
        let shared = state.clone();
        let listener = Listener::start(move |connection| {
            let mut state = shared.lock().unwrap();
            if !state.is_down {
                let end = || OwnedFd::from(connection.try_clone().unwrap());
                state.sessions.push((serve.stdin(end()).stdout(end()).spawn().unwrap(), connection));
            }
        });
        Self { listener, state, dir: folder.join("private/disk"), folder, tools }
    }

    /// A folder with an SSH client, for the provider's PATH.
    pub fn client(&self) -> PathBuf {
        self.folder.join("client")
    }

    /// Where the programs are that this client runs. A confined run has to be allowed them.
    pub fn programs(&self) -> &Path {
        self.tools.parent().unwrap()
    }

    /// Its variables in an inventory, but for a key.
    pub fn variables(&self) -> Value {
        json!({
            "ansible_host": "127.0.0.1",
            "ansible_port": self.port(),
            "ansible_user": "deploy",
            "ansible_ssh_common_args": "-o UserKnownHostsFile=/dev/null",
            "ansible_python_interpreter": "python3",
        })
    }

    pub fn port(&self) -> u16 {
        self.listener.port
    }

    /// The private key that lets `deploy` in.
    pub fn key_file(&self) -> PathBuf {
        self.folder.join("user_key")
    }

    pub fn key(&self) -> String {
        fs::read_to_string(self.key_file()).unwrap()
    }

    /// The same key under a passphrase.
    pub fn locked_key(&self, passphrase: &str) -> String {
        let path = self.folder.join("locked_key");
        fs::copy(self.key_file(), &path).unwrap();
        super::output_of(Command::new(self.tools.join("ssh-keygen")).args(["-p", "-N", passphrase, "-f"]).arg(&path));
        fs::read_to_string(path).unwrap()
    }

    pub fn public_key(&self) -> String {
        fs::read_to_string(self.folder.join("user_key.pub")).unwrap()
    }

    /// Puts a program on its PATH.
    pub fn install(&self, program: &Path) {
        std::os::unix::fs::symlink(program, self.folder.join("bin").join(program.file_name().unwrap())).unwrap();
    }

    /// Replaces its sudo with a shell script.
    pub fn set_sudo(&self, script: &str) {
        write_script(&self.folder.join("bin/sudo"), script);
    }

    /// A private key that the host does not know.
    pub fn strangers_key(&self) -> String {
        fs::read_to_string(generate_key(&self.tools, &self.folder, "strangers_key")).unwrap()
    }

    /// Its line for a `known_hosts` file.
    pub fn known_host(&self) -> String {
        format!("[127.0.0.1]:{} {}", self.port(), fs::read_to_string(self.folder.join("host_key.pub")).unwrap())
    }

    /// From its next connection on, it is another machine at the same address.
    pub fn change_host_key(&self) {
        fs::remove_file(self.folder.join("host_key")).unwrap();
        generate_key(&self.tools, &self.folder, "host_key");
    }

    /// Makes it the other machine, at another address.
    pub fn take_host_key_of(&self, other: &Self) {
        for name in ["host_key", "host_key.pub"] {
            fs::copy(other.folder.join(name), self.folder.join(name)).unwrap();
        }
    }

    /// Takes the other's user key in place of its own.
    pub fn let_in_only(&self, other: &Self) {
        fs::copy(other.folder.join("user_key.pub"), self.folder.join("user_key.pub")).unwrap();
    }

    pub fn has_let_anyone_in(&self) -> bool {
        self.sign_ins() > 0
    }

    pub fn sign_ins(&self) -> usize {
        fs::read_to_string(self.folder.join("log")).unwrap_or_default().matches("Accepted publickey").count()
    }

    /// How many connections are being served.
    pub fn connections(&self) -> usize {
        let mut state = self.state.lock().unwrap();
        state.sessions.retain_mut(|(sshd, _)| sshd.try_wait().unwrap().is_none());
        state.sessions.len()
    }

    /// Loses power: every process ends, and open connections fall silent.
    pub fn fall_silent(&self) {
        let mut state = self.state.lock().unwrap();
        state.is_down = true;
        for (sshd, _) in &mut state.sessions {
            sshd.kill().unwrap();
            sshd.wait().unwrap();
        }
    }

    /// The same, but the other end of each connection is told.
    pub fn go_down(&self) {
        self.fall_silent();
        for (_, connection) in self.state.lock().unwrap().sessions.drain(..) {
            drop(connection.shutdown(Shutdown::Both));
        }
    }

    pub fn come_back(&self) {
        self.state.lock().unwrap().is_down = false;
    }
}

impl Drop for SshHost {
    fn drop(&mut self) {
        self.go_down();
        if std::thread::panicking() {
            eprintln!("--- sshd's log\n{}", fs::read_to_string(self.folder.join("log")).unwrap_or_default());
        }
    }
}

fn furnish(folder: &Path, tools: &Path) {
    for name in ["bin", "client", "home", "private"] {
        fs::create_dir(folder.join(name)).unwrap();
    }
    for name in ["host_key", "user_key"] {
        generate_key(tools, folder, name);
    }
    for name in ["ssh", "scp", "sftp"] {
        // The settings and the agent of whoever runs the tests stay out of them.
        let script = format!("#!/bin/sh\nexec {} -F none -o IdentityAgent=none \"$@\"\n", tools.join(name).display());
        write_script(&folder.join("client").join(name), &script);
    }
    let (host, tools) = (folder.display(), tools.display());
    let config = format!(
        "HostKey {host}/host_key\nAuthorizedKeysFile {host}/user_key.pub\nAuthenticationMethods publickey\n\
         StrictModes no\nSubsystem sftp internal-sftp\nSetEnv PATH={host}/bin:{tools}:/usr/bin:/bin\n"
    );
    let passwd = format!("root:*:0:0::{host}/home:/bin/sh\ndeploy:*:1000:1000::{host}/home:/bin/sh\n");
    for (name, text) in [("sshd_config", config.as_str()), ("passwd", &passwd), ("group", "deploy:x:1000:\n")] {
        fs::write(folder.join(name), text).unwrap();
    }
    write_script(&folder.join("bin/sudo"), include_str!("sudo.sh"));
}

fn write_script(path: &Path, text: &str) {
    fs::write(path, text).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

fn generate_key(tools: &Path, folder: &Path, name: &str) -> PathBuf {
    let path = folder.join(name);
    super::output_of(
        Command::new(tools.join("ssh-keygen")).args(["-t", "ed25519", "-N", "", "-C", name, "-f"]).arg(&path),
    );
    path
}
