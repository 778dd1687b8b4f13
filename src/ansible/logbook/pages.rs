//! The keys of a logbook. Each holds gzipped text. No I/O.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};

use finale_apis::ansible::PlannedChange;
use k8s_openapi::ByteString;
use serde::{Deserialize, Serialize};

pub(crate) const TYPE: &str = "finale.crossplane.io/logbook";
pub(crate) const PLAN: &str = "plan.json.gz";
pub(crate) const FOOTPRINT: &str = "footprint.json.gz";
/// For all pages, packed. Past it, the oldest logs go.
const SIZE_LIMIT: usize = 768 * 1024;
/// For the JSON of a plan or a listing. With a log beside them, they fit even if packing gains little.
const PAGE_LIMIT: usize = 384 * 1024;
const UNPACKED_LIMIT: u64 = 4 * 1024 * 1024;

/// What Ansible has printed in one run.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Log {
    pub text: String,
    pub lines_before: usize,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PlanPage {
    pub id: String,
    pub steps: Vec<PlanStep>,
}

#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct PlanStep {
    #[serde(flatten)]
    pub change: PlannedChange,
    pub diffs: Vec<Diff>,
}

#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct Diff {
    pub hosts: Vec<String>,
    pub text: String,
}

/// The footprint, and the tasks whose work is not in it.
#[derive(Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Listing {
    pub things: Vec<Listed>,
    /// How many more there are, each counted once for each host.
    pub omitted: usize,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Listed {
    pub hosts: Vec<String>,
    /// None for work that only the checks can judge.
    pub thing: Option<String>,
    pub task: String,
    pub on_deletion: OnDeletion,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub(crate) enum OnDeletion {
    /// The teardown has to remove it.
    MustGo,
    /// Finale undoes it if the teardown does not.
    Undone,
    /// It holds no deletion.
    MayStay,
}

impl Log {
    const LOST: &str = " earlier lines are not kept)";

    pub fn parse(page: &str) -> Self {
        let noted = page
            .split_once('\n')
            .and_then(|(first, text)| Some((first.strip_prefix('(')?.strip_suffix(Self::LOST)?.parse().ok()?, text)));
        let (lines_before, text) = noted.unwrap_or((0, page));
        Self { text: text.into(), lines_before }
    }
}

impl std::fmt::Display for Log {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.lines_before > 0 {
            writeln!(f, "({}{}", self.lines_before, Self::LOST)?;
        }
        f.write_str(&self.text)
    }
}

impl PlanPage {
    /// Steps come before diffs, where there is no room for all.
    pub(in crate::ansible) fn new(id: &str, steps: &[PlanStep]) -> Self {
        let mut room = Room::default();
        let mut steps: Vec<_> = steps.iter().take_while(|step| room.takes(&step.change)).cloned().collect();
        for step in &mut steps {
            let count = step.diffs.len();
            step.diffs.retain(|diff| room.takes(diff));
            if let more @ 1.. = count - step.diffs.len() {
                step.diffs.push(Diff { hosts: Vec::new(), text: format!("(no room for {more} of its diffs)\n") });
            }
        }
        Self { id: id.into(), steps }
    }
}

impl Listing {
    pub(in crate::ansible) fn new(all: Vec<Listed>) -> Self {
        let mut room = Room::default();
        let (things, omitted): (Vec<_>, Vec<_>) = all.into_iter().partition(|listed| room.takes(listed));
        Self { things, omitted: omitted.iter().map(|listed| listed.hosts.len()).sum() }
    }
}

#[derive(Default)]
struct Room {
    used: usize,
}

impl Room {
    fn takes(&mut self, value: &impl Serialize) -> bool {
        let size = serde_json::to_vec(value).map_or(PAGE_LIMIT, |json| json.len() + 16);
        let fits = self.used + size < PAGE_LIMIT;
        self.used += if fits { size } else { 0 };
        fits
    }
}

pub(crate) fn log_key(number: u32) -> String {
    format!("run-{number}.log.gz")
}

pub(super) fn pack(text: &str) -> io::Result<ByteString> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(text.as_bytes())?;
    encoder.finish().map(ByteString)
}

pub(crate) fn unpack(page: &ByteString) -> io::Result<String> {
    io::read_to_string(flate2::read::GzDecoder::new(&page.0[..]).take(UNPACKED_LIMIT))
}

/// Keeps the logs of these runs, the newest first, as far as there is room. The newest always stays.
pub(super) fn trim(pages: &mut BTreeMap<String, ByteString>, runs: &[u32]) {
    let mut kept: BTreeMap<_, _> = [PLAN, FOOTPRINT].into_iter().filter_map(|key| pages.remove_entry(key)).collect();
    let logs = runs.iter().rev().filter_map(|number| pages.remove_entry(&log_key(*number)));
    for (age, (key, page)) in logs.enumerate() {
        if age > 0 && kept.values().chain([&page]).map(|page| page.0.len()).sum::<usize>() > SIZE_LIMIT {
            break;
        }
        kept.insert(key, page);
    }
    *pages = kept;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_logs_give_way_and_so_does_whatever_is_of_no_run() {
        let keys = (1..=6).map(log_key).chain([PLAN.into(), "other".into()]);
        let mut pages = keys.map(|key| (key, ByteString(vec![0; SIZE_LIMIT / 4]))).collect();
        trim(&mut pages, &[1, 2, 3, 4, 5]);
        assert_eq!(Vec::from_iter(pages.into_keys()), [PLAN.into(), log_key(3), log_key(4), log_key(5)]);
    }

    #[test]
    fn a_log_says_how_many_lines_it_has_lost() {
        for lines_before in [0, 12] {
            let log = Log { text: "PLAY [all]\n".into(), lines_before };
            assert_eq!(Log::parse(&unpack(&pack(&log.to_string()).unwrap()).unwrap()), log);
        }
    }

    #[test]
    fn a_plan_keeps_its_steps_before_its_diffs() {
        let diffs = vec![Diff { hosts: Vec::new(), text: "+".repeat(60_000) }];
        let page = PlanPage::new("id", &vec![PlanStep { change: PlannedChange::default(), diffs }; 50]);
        assert!(page.steps.len() == 50 && page.steps[49].diffs[0].text.contains("no room"));
        assert!(serde_json::json!(page).to_string().len() < PAGE_LIMIT + 4096);
    }
}
