//! A system that is reached over its own sshd.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{fs, thread};

use serde_json::{Value, json};

use super::super::listener::Listener;
use super::super::{World, eventually};
use super::{Debian, Flavour};

pub struct Server {
    /// The system's network leads nowhere, so a port on this machine's loopback is relayed to a socket in its files.
    listener: Listener,
    debian: Debian,
    key: PathBuf,
}

impl std::ops::Deref for Server {
    type Target = Debian;

    fn deref(&self) -> &Debian {
        &self.debian
    }
}

impl Server {
    pub fn boot(world: &World, flavour: Flavour) -> Self {
        Self::boot_behind(world, flavour, Duration::ZERO)
    }

    /// On a link that adds so much to each round trip.
    pub fn boot_behind(world: &World, flavour: Flavour, delay: Duration) -> Self {
        let debian = Debian::boot_as(world, flavour);
        if flavour == Flavour::Systemd {
            eventually("systemd has booted", || debian.holds("systemctl is-active multi-user.target"));
            debian.run("systemctl is-system-running --wait");
        }
        let (key, socket) = (world.scratch("ssh").join("key"), debian.root().join("run/ssh.socket"));
        fs::write(&key, debian.run(include_str!("ssh.sh"))).unwrap();
        fs::set_permissions(&key, fs::Permissions::from_mode(0o600)).unwrap();
        eventually("sshd listens", || socket.exists());
        let listener = Listener::start(move |client| {
            if let Ok(sshd) = UnixStream::connect(&socket) {
                relay(client, sshd, delay / 2);
            }
        });
        Self { listener, debian, key }
    }

    /// Its variables in an inventory. The user is `root`, or the sudoer `deploy`.
    pub fn variables(&self, user: &str) -> Value {
        json!({
            "ansible_host": "127.0.0.1",
            "ansible_port": self.listener.port,
            "ansible_user": user,
            "ansible_ssh_private_key_file": self.key,
            // The settings, agent and known hosts of whoever runs the tests stay out of them.
            "ansible_ssh_common_args": "-F none -o IdentityAgent=none -o UserKnownHostsFile=/dev/null",
            "ansible_ssh_timeout": 120,
            "ansible_python_interpreter": "/usr/bin/python3",
        })
    }

    /// Ends its SSH sessions, and hangs up on new ones. The port stays the test's, and all else goes on.
    pub fn stop_sshd(&self) {
        self.run("rm /run/ssh.socket; pkill --exact sshd || true");
    }
}

fn relay(client: TcpStream, sshd: UnixStream, delay: Duration) {
    // Or each hop would wait for an acknowledgement, which a benchmark would measure.
    client.set_nodelay(true).unwrap();
    let (from_client, to_sshd) = (client.try_clone().unwrap(), sshd.try_clone().unwrap());
    thread::spawn(move || {
        pass_on(&from_client, &to_sshd, delay);
        drop(to_sshd.shutdown(Shutdown::Both));
    });
    thread::spawn(move || {
        pass_on(&sshd, &client, delay);
        drop(client.shutdown(Shutdown::Both));
    });
}

/// Each part is late by the same time, however many are on their way.
fn pass_on(mut from: impl Read, mut to: impl Write + Send, delay: Duration) {
    let (sent, on_the_way) = mpsc::channel::<(Instant, Vec<u8>)>();
    thread::scope(|scope| {
        scope.spawn(move || {
            on_the_way.iter().try_for_each(|(due, part)| {
                thread::sleep(due.saturating_duration_since(Instant::now()));
                to.write_all(&part)
            })
        });
        let mut part = [0; 1 << 16];
        while let Ok(size @ 1..) = from.read(&mut part)
            && sent.send((Instant::now() + delay, part[..size].into())).is_ok()
        {}
        drop(sent);
    });
}
