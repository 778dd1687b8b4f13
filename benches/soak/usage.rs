//! What a provider without objects holds, and whether that grows.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::pod::Pod;
use crate::support::eventually;

/// The allocator keeps some of what each peak has needed.
const MEMORY_SLACK_PERCENT: u64 = 10;

pub struct Usage {
    /// Resident and anonymous, in kB.
    memory: u64,
    descriptors: u64,
    /// With zombies and orphans.
    processes: u64,
    files: Vec<PathBuf>,
    /// In kB.
    disk: u64,
}

impl Usage {
    pub const COLUMNS: &str = "Memory, kB | Descriptors | Processes | Files | Disk, kB";

    pub fn when_idle(pod: &Pod<'_>) -> Self {
        let is_of_an_object = |path: &PathBuf| !path.file_name().unwrap().to_string_lossy().starts_with('.');
        eventually("the working folders are gone", || !entries(&pod.provider.work_dir).iter().any(is_of_an_object));
        let process = PathBuf::from(format!("/proc/{}", pod.provider.id()));
        let status = fs::read_to_string(process.join("status")).unwrap();
        let memory = status.split_once("RssAnon:").unwrap().1.split_whitespace().next().unwrap().parse().unwrap();
        let descendants = pod.provider.descendants().into_iter().map(|it| PathBuf::from(format!("/proc/{}", it.id)));
        let processes: BTreeSet<_> = descendants.chain(pod.helpers()).collect();
        let mut files = tree(&pod.home);
        // Ansible makes those two folders once, when it first needs them. What is in them counts.
        files.retain(|path| !["provider.log", ".ansible", ".ansible/tmp"].iter().any(|name| path.ends_with(name)));
        let bytes = files.iter().filter_map(|path| path.symlink_metadata().ok()).map(|file| file.len());
        Self {
            memory,
            descriptors: entries(&process.join("fd")).len() as u64,
            processes: processes.len() as u64,
            disk: bytes.sum::<u64>() / 1024,
            files,
        }
    }
}

impl std::fmt::Display for Usage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { memory, descriptors, processes, files, disk } = self;
        write!(f, "{memory} | {descriptors} | {processes} | {} | {disk}", files.len())
    }
}

/// Idle connections and warm processes come and go, so the low of the last third is held against the high of the first.
/// What the kills of the provider have left on the disk is held against the round before any kill.
pub fn assert_no_growth(clean: &Usage, samples: &[Usage]) {
    let third = samples.len() / 3;
    let (early, late) = (&samples[..third], &samples[samples.len() - third..]);
    let grows = |what: &str, before: &[Usage], slack_percent: u64, measure: fn(&Usage) -> u64| {
        let (high, low) = (before.iter().map(measure).max().unwrap(), late.iter().map(measure).min().unwrap());
        (low * 100 > high * (100 + slack_percent)).then(|| format!("{what}: from {high} to {low}"))
    };
    let before_kills = std::slice::from_ref(clean);
    let growths = [
        grows("memory", early, MEMORY_SLACK_PERCENT, |usage| usage.memory),
        grows("descriptors", early, 0, |usage| usage.descriptors),
        grows("processes", early, 0, |usage| usage.processes),
        grows("files", before_kills, 0, |usage| usage.files.len() as u64),
        grows("disk", before_kills, 0, |usage| usage.disk),
    ];
    let growths: Vec<_> = growths.into_iter().flatten().collect();
    let new: Vec<_> = late[third - 1].files.iter().filter(|file| !clean.files.contains(file)).collect();
    assert!(growths.is_empty(), "there is growth in {growths:#?}\nThe new files: {new:#?}");
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

fn tree(folder: &Path) -> Vec<PathBuf> {
    let with_content = |path: PathBuf| if path.is_symlink() { vec![path] } else { [tree(&path), vec![path]].concat() };
    entries(folder).into_iter().flat_map(with_content).collect()
}
