//! With no setting changed, nothing leaks, and what an object says of itself is true.

mod confinement;
mod health;
mod secrets;

use serde_json::{Value, json};

pub use self::confinement::lives_over_ssh;
pub use self::secrets::hides_what_only_ansible_reads;

/// A task that reports outputs.
fn report(outputs: Value) -> String {
    json!({"set_stats": {"data": {"finale_outputs": outputs}}}).to_string()
}
