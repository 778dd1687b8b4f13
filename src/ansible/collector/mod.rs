//! Turns a stream of events into a [`Run`]. Every text but a diff is masked and cut as it comes in.

mod diff;

use serde_json::{Map, Value};

use super::advice;
use super::executor::{Ended, Printed};
use super::footprint::{THINGS_LIMIT, WEIGHT_LIMIT};
use super::mask::{self, Secrets};
use super::protocol::{Event, MachineEvent, ResultEvent};
use super::run::{Flag, Machine, Outcome, Run, Sight, TaskResult};
use crate::text;

const MESSAGE_LIMIT: usize = 1000;
/// For the end of each of a failed task's streams.
const STREAM_LIMIT: usize = 600;
/// For all diffs of a run, of which many are the same.
const DIFFS_LIMIT: usize = 16 * 1024 * 1024;
const NAME_LIMIT: usize = 200;
const RESULTS_LIMIT: usize = 200_000;
/// For outputs and connection details together, as JSON.
const REPORT_LIMIT: usize = 128 * 1024;
/// For the names and contents of the files of the `password` lookup.
const PASSWORDS_LIMIT: usize = 256 * 1024;

#[derive(Debug, thiserror::Error)]
pub(super) enum Excess {
    #[error("the run has more than {RESULTS_LIMIT} task results; split it into several objects")]
    Results,
    #[error("the password lookup has more than {} KiB of files; split the playbook into several objects", PASSWORDS_LIMIT / 1024)]
    Passwords,
}

#[derive(Default)]
pub(super) struct Collector {
    /// Until it is finished, it is as if it had been cut short here.
    pub run: Run,
    pub current_task: Option<String>,
    /// Why the run has been asked to stop, if it has.
    pub stop_cause: &'static str,
    is_confined: bool,
    has_advised: bool,
    inputs: Secrets,
    /// These are not hidden in outputs, which may well repeat a connection detail such as a host name.
    reported: Secrets,
    in_flight: usize,
    /// The number of the things so far, and their weight with the claims.
    things: usize,
    weight: usize,
    /// The same for what an undo would need.
    weight_of_reversals: usize,
    size_of_diffs: usize,
    include_failure: Option<String>,
    exit_code: Option<i32>,
}

impl Collector {
    pub fn new(inputs: Secrets, reported: Secrets, is_confined: bool) -> Self {
        Self { run: Run { is_cut_short: true, ..Run::default() }, inputs, reported, is_confined, ..Self::default() }
    }

    /// An error means that the run has to be stopped.
    pub fn absorb(&mut self, event: Event) -> Result<(), Excess> {
        match event {
            Event::Hello { .. } => {}
            Event::Task { name } => self.current_task = Some(self.clean(&name, NAME_LIMIT)),
            Event::Begun => self.in_flight += 1,
            Event::Result(_) if self.run.results.len() >= RESULTS_LIMIT => return Err(Excess::Results),
            Event::Result(event) => self.absorb_result(*event),
            Event::StateRead => self.run.reads_state = true,
            Event::SkippedHosts { hosts } => self.run.skipped_hosts.extend(hosts),
            Event::SparedHosts { hosts } => self.run.spared_hosts.extend(hosts),
            Event::Machine(event) => {
                self.run.accepted_hosts.extend(event.accepted_as.clone().map(|word| (event.host.clone(), word)));
                let (host, (_, mut found)) = (event.host.clone(), self.shown(event));
                let known = self.run.machines.entry(host).or_default();
                if let Some(at) = known.iter().position(|other| other.address == found.address) {
                    found.succeed(&known.remove(at));
                }
                known.push(found);
            }
            Event::WrongMachine(event) => {
                let (host, found) = self.shown(event);
                self.run.wrong_machines.insert(host, found.to_string());
            }
            Event::Route { place, variables } => self.run.routes.push((place, variables)),
            Event::Sights { step, mut sights, rewrites } => {
                for sight in &mut sights {
                    if let Sight::Unseen(cause)
                    | Sight::Unreachable(cause)
                    | Sight::Unpurged(cause)
                    | Sight::Spared(cause)
                    | Sight::Refused(cause) = sight
                    {
                        *cause = self.clean(cause, MESSAGE_LIMIT);
                    }
                }
                self.run.sights.insert(step, sights);
                self.run.rewrites.insert(step, rewrites);
            }
            Event::Partial => self.run.is_partial = true,
            Event::Stopped => self.run.was_stopped = true,
            Event::Listed(more) => self.run.listed = std::mem::take(&mut self.run.listed).with(more),
            Event::Password { file, content } => self.absorb_password(file, content)?,
            Event::SecretText { text } => {
                self.inputs.add_file(&text);
                self.run.vaults.push(text);
            }
            Event::SecretVariables { variables } => self.inputs.add_inventory_variables(variables),
            Event::EndedProcesses { names } => self.run.ended_processes = self.clean(&names.join(", "), NAME_LIMIT),
            Event::SecretFile { variables } => self.inputs.add_variables(&variables),
            Event::NoHosts { is_limited: true, .. } => self.run.has_plays_outside_the_limit = true,
            Event::NoHosts { pattern, .. } => self.run.unmatched_patterns.push(self.clean(&pattern, NAME_LIMIT)),
            Event::IncludeFailed { message } => self.include_failure = Some(self.clean(&message, MESSAGE_LIMIT)),
            Event::Error { message } => self.run.error = Some(self.clean(&message, MESSAGE_LIMIT)),
            Event::Finished { code } => self.exit_code = Some(code),
        }
        Ok(())
    }

    /// The run, and what Ansible printed, masked.
    pub fn finish(mut self, interruption: Option<String>, ended: &Ended) -> (Run, Printed) {
        let has_reported = !self.run.results.is_empty() || self.in_flight > 0;
        // Lines may be lost with a process that is ended, so the count of tasks in flight is not relied on then.
        self.run.is_cut_short =
            interruption.is_some() || self.in_flight > 0 || (self.exit_code.is_none() && has_reported);
        let is_explained =
            self.exit_code == Some(0) || (self.exit_code.is_some() && self.run.ansible_failure().is_some());
        let place = self.current_task.as_ref().map(|task| format!(" in task \"{task}\"")).unwrap_or_default();
        let last_words = || self.clean(&ended.last_words(), MESSAGE_LIMIT);
        let error = match (interruption, &self.include_failure) {
            (Some(cause), _) => Some(format!("the run was ended{place}: {cause}")),
            (None, _) if self.run.was_stopped => {
                let task = self.current_task.as_deref().unwrap_or_default();
                Some(format!("the run was ended before task \"{task}\" had come to all its hosts: {}", self.stop_cause))
            }
            (None, Some(failure)) if self.exit_code != Some(0) => Some(failure.clone()),
            (None, _) if !is_explained => Some(format!("Ansible stopped{place}: {}", last_words())),
            // A check without that result would take the task for one that has nothing left to do.
            (None, _) => (self.in_flight > 0).then(|| format!("a task began, and sent no result: {}", last_words())),
        };
        self.run.error = self.run.error.take().or(error).map(|error| self.with_advice(error, true));
        (self.run.is_lost, self.run.listing) = (ended.is_lost, ended.listing.clone());
        // Only now are all secrets known.
        for result in self.run.results.iter_mut().filter(|result| !result.diff.is_empty()) {
            result.diff = diff::without_replaced_secrets(&mask::text(&[&self.inputs, &self.reported], &result.diff));
        }
        let output = self.masked(&ended.output);
        (self.run, output)
    }

    /// A task with `diff: true` prints its diff.
    pub fn masked(&self, printed: &Printed) -> Printed {
        Printed { text: diff::without_replaced_secrets(&self.hide(&printed.text)), lines_before: printed.lines_before }
    }

    fn absorb_result(&mut self, event: ResultEvent) {
        let ResultEvent {
            mut result,
            outputs,
            connection_details,
            bad_report,
            failed_elsewhere,
            item_key,
            instance,
            stdout,
            stderr,
        } = event;
        if let Some(place) = result.place.as_ref().filter(|_| !instance.is_empty()) {
            let machines = self.run.machines.get_mut(&place.host).into_iter().flatten();
            machines.filter(|it| it.address == place.address).for_each(|it| it.instance.clone_from(&instance));
        }
        // A detail is a secret, whether or not its report is taken.
        connection_details.values().for_each(|detail| self.reported.add_value(detail));
        // A key that is looped over is data, whatever it looks like.
        for key in [&result.task.label, &item_key].into_iter().filter(|item| self.inputs.add_if_key(item)) {
            self.reported.add_text(key);
        }
        if !outputs.is_empty() || !connection_details.is_empty() || bad_report.is_some() {
            self.run.bad_report = self
                .run
                .bad_report
                .take()
                .or(bad_report)
                .or_else(|| self.absorb_report(outputs, connection_details).err());
        }
        self.in_flight = self.in_flight.saturating_sub(result.task.has_run().into());
        result.message = self.failure(&result.message, &stderr, &stdout);
        self.size_of_diffs += result.diff.len();
        if self.size_of_diffs > DIFFS_LIMIT && !result.diff.is_empty() {
            result.diff = "(the plan has too many diffs to keep this one)\n".into();
        }
        if result.is_unhandled_failure() {
            result.message = self.with_advice(result.message, !failed_elsewhere);
        }
        let task = &mut result.task;
        (task.shown_name, task.label) = (self.clean(&task.shown_name, NAME_LIMIT), self.clean(&task.label, 80));
        task.name = text::shorten(&task.name, NAME_LIMIT);
        if task.is(Flag::AddedHost) {
            result.host = text::shorten(&mask::text(&[&self.inputs], &result.host), NAME_LIMIT);
        }
        self.absorb_things(&mut result);
        log(&result);
        self.run.results.push(result);
    }

    fn absorb_things(&mut self, TaskResult { task, things, rewrites, claims, .. }: &mut TaskResult) {
        self.things += things.len();
        self.weight += things.iter().chain(&*claims).map(|thing| thing.weight()).sum::<usize>();
        if self.things > THINGS_LIMIT || self.weight > WEIGHT_LIMIT {
            (*things, *claims, self.run.has_too_many_things) = (Vec::new(), Vec::new(), true);
        }
        self.weight_of_reversals += rewrites.iter().map(|rewrite| rewrite.name.len()).sum::<usize>();
        rewrites.retain(|_| self.weight_of_reversals <= WEIGHT_LIMIT);
        for thing in things.iter_mut().chain(claims) {
            self.weight_of_reversals += thing.weight_of_reversal();
            if self.weight_of_reversals > WEIGHT_LIMIT {
                thing.give_up_copies();
            }
            if let Some(call) = &mut thing.call {
                call.shown = if task.is(Flag::Hidden) { String::new() } else { self.clean(&call.shown, MESSAGE_LIMIT) };
            }
            let shown = if task.is(Flag::Hidden) { "(hidden by no_log)".into() } else { self.hide(&thing.name) };
            thing.shown = if shown == thing.name { String::new() } else { shown };
        }
    }

    /// The host and the machine, as a message may name them.
    fn shown(&self, MachineEvent { host, alias, machine, .. }: MachineEvent) -> (String, Machine) {
        let host = alias.filter(|_| self.clean(&host, NAME_LIMIT) != host).unwrap_or(host);
        let shown = format!("{host} at {}", self.clean(&machine.address, NAME_LIMIT));
        (host, Machine { shown, ..machine })
    }

    fn absorb_password(&mut self, file: String, content: String) -> Result<(), Excess> {
        if self.run.passwords.get(&file) == Some(&content) {
            return Ok(());
        }
        self.reported.add_password_file(&content);
        self.run.passwords.insert(file, content);
        let size: usize = self.run.passwords.iter().map(|(file, content)| file.len() + content.len()).sum();
        if size > PASSWORDS_LIMIT { Err(Excess::Passwords) } else { Ok(()) }
    }

    fn absorb_report(&mut self, outputs: Map<String, Value>, details: Map<String, Value>) -> Result<(), String> {
        for (key, value) in details {
            if key.is_empty() || key.len() > 253 || !key.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
            {
                let key = self.clean(&key, 80);
                return Err(format!(
                    "finale_connection_details has the key {key:?}; use letters, digits, '-', '_' and '.'"
                ));
            }
            self.run.connection_details.insert(key, value.as_str().map_or_else(|| value.to_string(), Into::into));
        }
        self.run.unmasked_outputs.extend(outputs.clone());
        if let Value::Object(outputs) = mask::value(&[&self.inputs], outputs.into()) {
            self.run.outputs.extend(outputs);
        }
        if serde_json::json!([self.run.unmasked_outputs, self.run.connection_details]).to_string().len() > REPORT_LIMIT
        {
            return Err(format!(
                "outputs and connection details are larger than {} KiB; report less",
                REPORT_LIMIT / 1024
            ));
        }
        Ok(())
    }

    /// A failed task's message, with the end of each of its streams.
    fn failure(&self, message: &str, stderr: &str, stdout: &str) -> String {
        let [stderr, stdout] = [stderr, stdout].map(|it| text::end(&self.clean(it, usize::MAX), STREAM_LIMIT));
        let mut message = self.clean(message, MESSAGE_LIMIT);
        for (between, name, part) in [(": ", "", stderr), ("; ", "stdout: ", stdout)] {
            if !part.is_empty() {
                message += &format!("{}{name}{part}", if message.is_empty() { "" } else { between });
            }
        }
        message
    }

    /// Adds to the first failure whose likely cause is known. Confinement can only cause one that `happened_here`.
    fn with_advice(&mut self, failure: String, happened_here: bool) -> String {
        let advice = advice::for_a_run(&failure, self.is_confined && happened_here);
        let Some(advice) = advice.filter(|_| !self.has_advised) else { return failure };
        self.has_advised = true;
        format!("{}. {advice}", failure.trim_end_matches('.'))
    }

    fn hide(&self, text: &str) -> String {
        mask::text(&[&self.inputs, &self.reported], text)
    }

    /// Masked first and cut after, so that no half of a secret is left. One line, so that it cannot forge a log's.
    fn clean(&self, text: &str, limit: usize) -> String {
        text::shorten(self.hide(text).replace(char::is_control, " ").trim(), limit)
    }
}

fn log(result: &TaskResult) {
    let TaskResult { task, host, outcome, message, .. } = result;
    let name = if task.shown_name.is_empty() { &task.name } else { &task.shown_name };
    let item = (!task.label.is_empty()).then_some(task.label.as_str());
    match outcome {
        Outcome::Skipped => tracing::debug!(task = name, host, item, "Skipped"),
        _ if message.is_empty() => tracing::info!(task = name, host, item, "{outcome:?}"),
        _ => tracing::info!(task = name, host, item, "{outcome:?}: {message}"),
    }
}

#[cfg(test)]
mod tests;
