//! Kills the sandbox's API server, and starts it again as it was.

use std::net::Ipv4Addr;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, getpgid, kill_process};
use tokio::net::TcpSocket;

use crate::support::{World, eventually, processes_naming};

/// Calls `meanwhile` when the server is dead, and returns when the next one is ready.
pub fn restart(world: &World, meanwhile: impl FnOnce()) {
    let folder = world.sandbox().folder().canonicalize().unwrap();
    let is_ours = |process: &PathBuf| process.join("cwd").read_link().is_ok_and(|cwd| cwd == folder);
    let process = processes_naming("--etcd-servers=").into_iter().find(is_ours).unwrap();
    let pid = Pid::from_raw(process.file_name().unwrap().to_str().unwrap().parse().unwrap()).unwrap();
    let line = std::fs::read_to_string(process.join("cmdline")).unwrap();
    let flags: Vec<_> = line.split_terminator('\0').skip(1).collect();

    let mut next = Command::new(process.join("exe").read_link().unwrap());
    next.args(&flags).current_dir(&folder).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    // The sandbox ends with this group.
    next.process_group(getpgid(Some(pid)).unwrap().as_raw_pid());
    let port = flags.iter().find_map(|flag| flag.strip_prefix("--secure-port=")).unwrap();
    let reservation = TcpSocket::new_v4().unwrap();
    reservation.set_reuseport(true).unwrap();
    reservation.bind((Ipv4Addr::LOCALHOST, port.parse().unwrap()).into()).unwrap();

    kill_process(pid, Signal::KILL).unwrap();
    eventually("the API server is dead", || !is_ours(&process));
    meanwhile();
    let mut next = next.spawn().unwrap();
    std::thread::spawn(move || next.wait());
    eventually("the API server is ready", || {
        let request = http::Request::get("/readyz").body(Vec::new()).unwrap();
        world.runtime.block_on(world.client.request_text(request)).is_ok()
    });
}
