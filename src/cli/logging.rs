//! The provider's log.

use std::io::IsTerminal;

use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(super) enum Format {
    /// Text on a terminal, and JSON elsewhere
    Auto,
    Text,
    Json,
}

/// Only our own lines: at their debug level, libraries log whole objects, and some of those are Secrets.
pub(super) fn start(format: Format, debug: bool) {
    let is_terminal = std::io::stderr().is_terminal();
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    let lines = if format == Format::Text || (format == Format::Auto && is_terminal) {
        lines.with_ansi(is_terminal).boxed()
    } else {
        lines.json().flatten_event(true).with_current_span(false).boxed()
    };
    let ours = Targets::new().with_target("finale", if debug { LevelFilter::DEBUG } else { LevelFilter::INFO });
    tracing_subscriber::registry().with(lines).with(ours).init();
}
