//! Processes, as `/proc` shows them.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

pub struct Process {
    pub id: u32,
    parent: u32,
    pub is_stopped: bool,
    /// The CPU time of itself, and of the children that it has waited for.
    pub cpu: [Duration; 2],
}

impl Process {
    pub fn read(id: u32) -> Option<Self> {
        let stat = fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
        // The name in parentheses may hold anything.
        let fields: Vec<_> = stat.rsplit_once(')')?.1.split_whitespace().collect();
        let ticks = |position: usize| fields[position].parse::<u64>().unwrap();
        let cpu = [11, 13].map(|user| Duration::from_millis((ticks(user) + ticks(user + 1)) * 10));
        Some(Self { id, parent: fields[1].parse().ok()?, is_stopped: fields[0] == "T", cpu })
    }

    /// A zombie has none.
    pub fn directory(&self) -> Option<PathBuf> {
        fs::read_link(format!("/proc/{}/cwd", self.id)).ok()
    }
}

/// Children before grandchildren, and zombies too.
pub fn descendants(ancestor: u32) -> Vec<Process> {
    let (mut others, mut found): (Vec<_>, Vec<Process>) = (ids().filter_map(Process::read).collect(), Vec::new());
    let (mut parent, mut next) = (Some(ancestor), 0);
    while let Some(id) = parent {
        found.extend(others.extract_if(.., |other| other.parent == id));
        (parent, next) = (found.get(next).map(|process| process.id), next + 1);
    }
    found
}

/// Of a process and of all that it has started, whether that has ended or not.
pub fn cpu_of_tree(ancestor: u32) -> Duration {
    Process::read(ancestor).into_iter().chain(descendants(ancestor)).flat_map(|process| process.cpu).sum()
}

/// The processes whose command line holds a text.
pub fn processes_naming(text: &str) -> Vec<PathBuf> {
    let names_it = |line: Vec<u8>| String::from_utf8_lossy(&line).contains(text);
    let folders = ids().map(|id| PathBuf::from(format!("/proc/{id}")));
    folders.filter(|process| fs::read(process.join("cmdline")).is_ok_and(names_it)).collect()
}

fn ids() -> impl Iterator<Item = u32> {
    fs::read_dir("/proc").unwrap().flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}
