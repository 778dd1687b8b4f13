//! A provider with a disk that outlives it, and the processes that it has started.

use std::fs;
use std::path::{Path, PathBuf};

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{ProviderProcess, World, eventually, processes_naming};

pub struct Pod<'a> {
    world: &'a World,
    /// Has its working folder, its temporary files and its log.
    pub home: PathBuf,
    pub provider: ProviderProcess,
}

impl<'a> Pod<'a> {
    pub fn start(world: &'a World) -> Self {
        let home = world.scratch("home");
        fs::create_dir(home.join("tmp")).unwrap();
        Self { provider: start_provider(world, &home), world, home }
    }

    pub fn crash(&mut self) {
        assert!(!self.provider.has_exited(), "the provider exited by itself");
        self.provider.kill();
        // The next one would wait 15 s for the Lease, which is there to give the runs this time.
        eventually("its processes die with it", || self.helpers().is_empty());
        self.world.expire_leases();
        self.provider = start_provider(self.world, &self.home);
    }

    /// Kills one of its Python processes, if it has any: a warm process, a supervisor, a run, a worker or a module.
    pub fn kill_python(&self, choice: usize) -> bool {
        let mut pythons = self.helpers();
        pythons.retain(|process| fs::read_link(process.join("exe")).is_ok_and(|exe| is_python(&exe)));
        let victim = choice.checked_rem(pythons.len()).and_then(|at| Pid::from_raw(id(&pythons[at]).cast_signed()));
        victim.is_some_and(|victim| kill_process(victim, Signal::KILL).is_ok())
    }

    /// All that any of its providers has started. An orphan has another parent, but the same environment.
    pub fn helpers(&self) -> Vec<PathBuf> {
        let mark = format!("\0HOME={}\0", self.home.display());
        let is_ours = |environment: Vec<u8>| format!("\0{}", String::from_utf8_lossy(&environment)).contains(&mark);
        let mut processes = processes_naming("");
        processes.retain(|it| id(it) != self.provider.id() && fs::read(it.join("environ")).is_ok_and(is_ours));
        processes
    }

    pub fn assert_clean_stop(mut self) {
        assert!(self.provider.terminate().success());
        eventually("no process is left", || self.helpers().is_empty());
    }
}

fn start_provider(world: &World, home: &Path) -> ProviderProcess {
    ProviderProcess::start(world, home, &[], |command| {
        command.env("TMPDIR", home.join("tmp"));
    })
}

fn id(process: &Path) -> u32 {
    process.file_name().unwrap().to_str().unwrap().parse().unwrap()
}

fn is_python(program: &Path) -> bool {
    program.file_name().is_some_and(|name| name.to_string_lossy().starts_with("python"))
}
