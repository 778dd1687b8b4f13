//! What Python reports: the twin of `events.py` and `results.py`.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::VERSION;
use crate::ansible::run::{Extent, Machine, Place, Rewrite, Sight, TaskResult};

/// The fields of a result that serde would fill in: its options, and its task's, which an old record may lack. Here a
/// default could read as "nothing left to do".
const MAY_NOT_DEFAULT: &str = "exists found place bad_report \
    task item name shown_name role location label module kind arguments subject file delegate flags";

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub(in crate::ansible) enum Event {
    /// The first of a run.
    Hello {
        version: u32,
    },
    Task {
        name: String,
    },
    /// A task is about to act.
    Begun,
    Result(Box<ResultEvent>),
    StateRead,
    SkippedHosts {
        hosts: Vec<String>,
    },
    SparedHosts {
        hosts: Vec<String>,
    },
    Machine(MachineEvent),
    WrongMachine(MachineEvent),
    Route {
        place: Place,
        variables: Map<String, Value>,
    },
    Sights {
        step: usize,
        sights: Vec<Sight>,
        rewrites: Vec<Rewrite>,
    },
    Partial,
    /// It has started no further task, as it was asked.
    Stopped,
    Listed(Extent),
    Password {
        file: String,
        content: String,
    },
    /// What a vault holds.
    SecretText {
        text: String,
    },
    /// Those of a host or group of the inventory.
    SecretVariables {
        variables: Map<String, Value>,
    },
    /// Those of a var file from a Secret.
    SecretFile {
        variables: Value,
    },
    /// What a confined run has left behind it.
    EndedProcesses {
        names: Vec<String>,
    },
    NoHosts {
        pattern: String,
        /// Whether it would match some, but for the limit.
        is_limited: bool,
    },
    IncludeFailed {
        message: String,
    },
    Error {
        message: String,
    },
    Finished {
        code: i32,
    },
}

#[derive(Deserialize)]
pub(in crate::ansible) struct ResultEvent {
    pub outputs: Map<String, Value>,
    pub connection_details: Map<String, Value>,
    pub bad_report: Option<String>,
    /// The last lines of each stream, if it failed.
    pub stdout: String,
    pub stderr: String,
    /// On another machine than the provider's.
    pub failed_elsewhere: bool,
    /// The first of its loop item, if that is a pair.
    pub item_key: String,
    /// That of its machine, if the probe has come along.
    pub instance: String,
    #[serde(flatten)]
    pub result: TaskResult,
}

#[derive(Deserialize)]
pub(in crate::ansible) struct MachineEvent {
    pub host: String,
    /// For a host that the inventory lacks, whose name may be made from a secret.
    pub alias: Option<String>,
    /// The word by which the user has accepted it.
    pub accepted_as: Option<String>,
    pub machine: Machine,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub(in crate::ansible) enum ProtocolError {
    /// serde's own message may quote a secret.
    #[error("Ansible sent a result that cannot be read")]
    Unreadable,
    #[error("the run does not speak version {VERSION} of Finale's protocol; check the provider's --work-dir")]
    Version,
}

/// Reads the lines of one run. After an error nothing that follows can be trusted.
#[derive(Default)]
pub(in crate::ansible) struct Decoder {
    is_greeted: bool,
}

impl Decoder {
    pub fn decode(&mut self, line: &str) -> Result<Event, ProtocolError> {
        let fields: Value = serde_json::from_str(line).map_err(|_| ProtocolError::Unreadable)?;
        if fields["event"] == "result" && MAY_NOT_DEFAULT.split(' ').any(|field| fields.get(field).is_none()) {
            return Err(ProtocolError::Unreadable);
        }
        let event = serde_json::from_value(fields).map_err(|_| ProtocolError::Unreadable)?;
        match &event {
            Event::Hello { version } => self.is_greeted = *version == VERSION,
            // The supervisor sends this, even for a run that died before its first word.
            Event::EndedProcesses { .. } => return Ok(event),
            _ => {}
        }
        if self.is_greeted { Ok(event) } else { Err(ProtocolError::Version) }
    }
}

#[cfg(test)]
pub(in crate::ansible) mod tests {
    use serde_json::json;

    use super::*;

    pub fn greeted() -> Decoder {
        Decoder { is_greeted: true }
    }

    pub fn result(outcome: &str) -> Value {
        let mut result = json!({
            "event": "result", "host": "web", "task": "key", "item": "", "name": "work", "shown_name": "", "role": "",
            "location": "", "label": "", "module": "file", "kind": "file", "arguments": "digest", "subject": null,
            "file": null, "delegate": "", "flags": [], "outcome": outcome, "message": "", "reads": [], "uses": [], "sources": [], "sets": [],
            "exists": null, "found": null, "missing_files": [], "outputs": {}, "connection_details": {},
            "bad_report": null, "failed_elsewhere": false, "item_key": "", "place": null, "things": [], "claims": [],
            "is_covered": false, "rewrites": [], "instance": "", "takes": [], "withheld": [], "absences": [],
        });
        ["stdout", "stderr", "diff"].into_iter().for_each(|text| result[text] = "".into());
        result
    }

    #[test]
    fn a_result_that_lacks_any_field_is_refused() {
        let Ok(Event::Result(whole)) = greeted().decode(&result("ok").to_string()) else { panic!("it is refused") };
        let of_task = json!(whole.result.task);
        for field in [&result("ok"), &of_task].into_iter().flat_map(|fields| fields.as_object().unwrap().keys()) {
            let mut partial = result("ok");
            partial.as_object_mut().unwrap().remove(field);
            assert_eq!(greeted().decode(&partial.to_string()).err(), Some(ProtocolError::Unreadable), "{field}");
        }
    }

    #[test]
    fn nothing_counts_before_a_hello_of_our_version() {
        let decode = |event: Value| Decoder::default().decode(&event.to_string()).err();
        assert_eq!(decode(json!({"event": "hello", "version": VERSION})), None);
        assert_eq!(decode(json!({"event": "hello", "version": VERSION + 1})), Some(ProtocolError::Version));
        assert_eq!(decode(json!({"event": "finished", "code": 0})), Some(ProtocolError::Version));
    }
}
