//! Prints figures, each beside its target if it has one.

use std::process::ExitCode;

#[derive(Default)]
pub struct Report {
    has_missed: bool,
}

impl Report {
    pub fn heading(&self, title: &str) {
        println!("\n{title}");
    }

    pub fn figure(&self, what: &str, value: f64) {
        println!("  {what:52}{:>10}", rounded(value));
    }

    pub fn at_most(&mut self, what: &str, value: f64, limit: f64) {
        let is_met = value <= limit;
        self.has_missed |= !is_met;
        let verdict = if is_met { "" } else { "  MISSED" };
        println!("  {what:52}{:>10}   at most {}{verdict}", rounded(value), rounded(limit));
    }

    pub fn exit_code(&self) -> ExitCode {
        if self.has_missed { ExitCode::FAILURE } else { ExitCode::SUCCESS }
    }
}

fn rounded(value: f64) -> f64 {
    (value * 100.).round() / 100.
}
