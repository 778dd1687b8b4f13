//! The Prometheus rules in `ops/`.

use std::process::Command;

use crate::support::{output_of, promtool};

#[test]
fn promtool_takes_the_alerts_and_sees_each_fire_when_it_should() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/ops");
    for arguments in [["check", "rules", "alerts.yaml"], ["test", "rules", "alerts.test.yaml"]] {
        let printed = output_of(Command::new(promtool()).args(arguments).current_dir(folder));
        assert!(printed.contains("SUCCESS"), "{printed}");
    }
}
