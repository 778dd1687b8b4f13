use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::json;

use super::*;
use crate::ansible::protocol::ProtocolError;
use crate::ansible::protocol::event::tests::{greeted, result};
use crate::testing::{any_json, seeded};

const EVENTS: [&str; 9] =
    ["task", "begun", "result", "state_read", "skipped_hosts", "no_hosts", "include_failed", "error", "finished"];
const FIELDS: [&str; 12] = [
    "name",
    "hosts",
    "pattern",
    "message",
    "code",
    "outcome",
    "flags",
    "arguments",
    "exists",
    "outputs",
    "connection_details",
    "bad_report",
];

fn with(mut event: Value, field: &str, value: Value) -> Value {
    event[field] = value;
    event
}

/// The run, and all the text of it that may reach status, Events or logs.
fn collect(secrets: &Secrets, events: &[Value], output: &str) -> (Run, String) {
    let mut collector = Collector::new(secrets.clone(), Secrets::default(), false);
    events.iter().for_each(|event| collector.absorb(greeted().decode(&event.to_string()).unwrap()).unwrap());
    let current_task = collector.current_task.clone();
    let (run, printed) =
        collector.finish(None, &Ended { output: Printed { text: output.into(), lines_before: 0 }, ..Ended::default() });
    let Run { results, unmatched_patterns, error, outputs, bad_report, .. } = &run;
    let shown = format!("{:?}", (current_task, printed.text, results, unmatched_patterns, error, outputs, bad_report));
    (run, shown)
}

/// Events with a text in every field that Ansible renders.
fn events_quoting(text: &str) -> Vec<Value> {
    let failed = ["message", "shown_name", "label"].iter().fold(result("failed"), |it, key| with(it, key, json!(text)));
    vec![
        json!({"event": "task", "name": text}),
        json!({"event": "no_hosts", "pattern": text, "is_limited": false}),
        json!({"event": "include_failed", "message": text}),
        with(with(failed, "host", json!(text)), "flags", json!(["added_host"])),
    ]
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn any_event_is_taken_in_or_refused_without_being_quoted(
        events in prop::collection::vec(
            (prop::sample::select(&EVENTS), prop::collection::vec((prop::sample::select(&FIELDS), any_json()), 0..3)),
            0..4,
        ),
    ) {
        let mut collector = Collector::default();
        for (event, fields) in events {
            let whole = with(if event == "result" { result("ok") } else { json!({}) }, "event", event.into());
            let line = fields.into_iter().fold(whole, |event, (field, value)| with(event, field, value)).to_string();
            match greeted().decode(&line) {
                Ok(event) => prop_assert!(collector.absorb(event).is_ok()),
                Err(refusal) => prop_assert_eq!(refusal, ProtocolError::Unreadable),
            }
            for length in (0..line.len()).filter(|length| line.is_char_boundary(*length)).step_by(7) {
                prop_assert!(greeted().decode(&line[..length]).is_err(), "{}", &line[..length]);
            }
        }
    }

    #[test]
    fn a_run_succeeds_only_if_no_task_failed_it_exited_with_zero_and_no_result_was_lost(
        outcomes in prop::collection::vec(prop::sample::select(&["ok", "changed", "ok", "failed", "unreachable"]), 1..4),
        code in prop::sample::select(&[0, 0, 0, 2, 250]),
        cut in prop::option::weighted(0.3, any::<Index>()),
        lost in prop::option::weighted(0.3, any::<Index>()),
    ) {
        let lost = lost.map(|lost| lost.index(outcomes.len()));
        let mut events = Vec::new();
        for (position, outcome) in outcomes.iter().enumerate() {
            events.extend([json!({"event": "task", "name": "work"}), json!({"event": "begun"})]);
            events.extend((lost != Some(position)).then(|| result(outcome)));
        }
        events.push(json!({"event": "finished", "code": code}));
        events.truncate(cut.map_or(usize::MAX, |cut| cut.index(events.len())));

        let (run, _) = collect(&Secrets::default(), &events, "");
        let (is_whole, has_begun) = (cut.is_none() && lost.is_none(), events.len() > 1);
        let is_sound = code == 0 && outcomes.iter().all(|outcome| ["ok", "changed"].contains(outcome));
        prop_assert_eq!(run.failure().is_none(), is_whole && is_sound);
        prop_assert_eq!(run.is_cut_short, !is_whole && has_begun);
    }

    #[test]
    fn no_part_of_a_secret_survives_wherever_a_text_is_cut(
        secret in "[α-ω]{2,20}([ \n\t\"'\\\\][α-ω]{2,20}){0,2}",
        limit in prop::sample::select(&[80, NAME_LIMIT, MESSAGE_LIMIT]),
        before_limit in 0..80_usize,
        is_escaped: bool,
    ) {
        let mut secrets = Secrets::default();
        secrets.add_text(&secret);
        let printed = if is_escaped { json!(secret).to_string() } else { secret };
        let text = format!("{}{printed} and more", "x".repeat(limit - before_limit));
        let mut events = events_quoting(&text);
        events.push(with(result("ok"), "outputs", json!({&text: [{"nested": text}]})));
        for error in [None, Some(json!({"event": "error", "message": text}))] {
            events.extend(error);
            let (_, shown) = collect(&secrets, &events, &text);
            prop_assert!(shown.contains("***") && !shown.contains(|c| ('α'..='ω').contains(&c)), "{}", shown);
        }
    }

    #[test]
    fn a_connection_detail_is_hidden_from_its_report_on_even_if_that_is_refused(
        detail in "[α-ω]{2,20}",
        key in "[a-z !]{0,3}",
        earlier_refusal in prop::option::of(Just("finale_outputs is not a mapping")),
    ) {
        let mut events = vec![
            with(result("ok"), "bad_report", json!(earlier_refusal)),
            with(result("ok"), "connection_details", json!({ key: detail })),
        ];
        events.push(with(result("failed"), "message", json!(format!("refused {detail}"))));
        let (_, shown) = collect(&Secrets::default(), &events, &detail);
        prop_assert!(shown.contains("refused ***") && !shown.contains(&detail), "{}", shown);
    }

    #[test]
    fn a_message_is_one_line_within_its_limit(text in "(?s).{0,40}", repeats in 0..60_usize) {
        let (run, _) = collect(&Secrets::default(), &events_quoting(&text.repeat(repeats)), "");
        let TaskResult { message, task, .. } = &run.results[0];
        for (text, limit) in [(message, MESSAGE_LIMIT), (&task.shown_name, NAME_LIMIT), (&task.label, 80)] {
            prop_assert!(text.len() <= limit && !text.contains(char::is_control), "{:?}", text);
        }
    }
}
