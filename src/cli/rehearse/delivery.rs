//! Hands the outcome to programs: JSON on standard output, and JUnit in a file.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;

use super::junit;
use super::outcome::Outcome;
use crate::cli::{Failure, print};

const JSON_VERSION: u32 = 1;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(super) enum Output {
    Text,
    Json,
}

#[derive(Serialize)]
struct Document<'a> {
    version: u32,
    #[serde(flatten)]
    outcome: &'a Outcome,
}

pub(super) struct JunitFile(PathBuf);

impl JunitFile {
    /// Writes a report of failure at once. That shows that the file can be written, and a rehearsal that is killed
    /// cannot leave the green report of an earlier one.
    pub(super) fn claim(path: &Path) -> Result<Self, Failure> {
        if holds_something_else(path) {
            let path = path.display();
            let fix = "name a new file, or an earlier report";
            return Err(Failure::bad_input(format!("--junit would replace {path}, which is no XML file; {fix}")));
        }
        let unfinished = Failure::new("the rehearsal was stopped before it could report; see its output");
        let file = Self(path.into());
        file.write(&Outcome::failed(unfinished, Duration::ZERO)).map_err(Failure::bad_input)?;
        Ok(file)
    }

    fn write(&self, outcome: &Outcome) -> Result<(), String> {
        let path = self.0.display();
        let xml = junit::render(outcome).map_err(|error| format!("cannot make the report for {path}: {error}"))?;
        fs::write(&self.0, xml).map_err(|error| {
            format!("cannot write {path}: {error}; give --junit a file in a folder that exists and can be written")
        })
    }
}

/// `--junit run.yaml`, with the report's name forgotten, must not cost the manifest.
fn holds_something_else(path: &Path) -> bool {
    let mut first = [0];
    fs::metadata(path).is_ok_and(|found| !found.is_file())
        || (File::open(path).and_then(|mut file| file.read_exact(&mut first)).is_ok() && first != *b"<")
}

/// Returns how the command exits.
pub(super) fn deliver(mut outcome: Outcome, output: Output, junit: Option<&JunitFile>) -> Result<(), Failure> {
    if let Some(Err(error)) = junit.map(|file| file.write(&outcome)) {
        outcome.add_error(error);
    }
    if output == Output::Json
        && let Err(failure) = print_json(&outcome)
    {
        outcome.add_error(failure.message);
    }
    outcome.into_exit()
}

fn print_json(outcome: &Outcome) -> Result<(), Failure> {
    let json = serde_json::to_string_pretty(&Document { version: JSON_VERSION, outcome }).map_err(Failure::new)?;
    print(&format!("{json}\n"))
}
