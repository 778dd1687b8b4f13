//! How the footprint adds up, on made-up runs.

use Outcome::{Changed, Ok, Skipped};
use serde_json::json;

use super::*;
use crate::ansible::run::tests::{run, task};
use crate::ansible::run::{Call, Flag, Kind, Outcome, Place, Sight};

/// From its written form. A `#` begins its part, which for a line is the line too.
pub(in crate::ansible) fn thing(written: &str) -> Thing {
    let (kind, rest) = written.split_once(':').unwrap();
    let (kind, (name, part)) = (kind.parse().unwrap(), rest.split_once('#').unwrap_or((rest, "")));
    let call = Call { module: "db".into(), arguments: Map::new(), environment: Map::new(), shown: String::new() };
    let lines = (kind == Kind::Line).then(|| (part.into(), 0)).into_iter().collect();
    Thing {
        kind,
        name: name.into(),
        part: part.into(),
        lines,
        call: (kind == Kind::Call).then(|| call.into()),
        ..Thing::default()
    }
}

/// A task that made a thing which it names.
pub(in crate::ansible) fn making(name: &str, written: &str) -> TaskResult {
    naming(name, written).but(|result| {
        (result.outcome, result.things) = (Changed, result.claims.clone());
        result.is_covered = result.things[0].kind != Kind::Call;
    })
}

/// One that found it in place.
pub(in crate::ansible) fn naming(name: &str, written: &str) -> TaskResult {
    task(name, Ok).but(|result| (result.claims, result.task.arguments) = (vec![thing(written)], Some(written.into())))
}

pub(in crate::ansible) fn standing(result: TaskResult, standing: Standing) -> TaskResult {
    result.but(|result| (result.things[0].standing, result.claims) = (standing, Vec::new()))
}

/// A run that reached each of its hosts over SSH, at an address and a machine of the host's name.
pub(in crate::ansible) fn reaching(results: impl IntoIterator<Item = TaskResult>) -> Run {
    reaching_at(results, |host| (host.into(), host.into()))
}

fn reaching_at(results: impl IntoIterator<Item = TaskResult>, find: impl Fn(&str) -> (String, String)) -> Run {
    let mut run = run(results);
    for result in run.results.iter_mut().filter(|result| result.task.has_run()) {
        let (host, (address, id)) = (result.host.clone(), find(&result.host));
        let login = result.task.delegate.clone();
        let place = Place { host: host.clone(), address: format!("ssh://{address}"), login: login.clone() };
        let machine = Machine {
            address: place.address.clone(),
            id,
            key: String::new(),
            shown: format!("{host} at {address}"),
            instance: String::new(),
        };
        run.machines.insert(host, vec![machine]);
        let route = json!({"ansible_host": address, "ansible_become": !login.is_empty(), "ansible_become_user": login});
        run.routes.push((place.clone(), route.as_object().unwrap().clone()));
        result.place = Some(place);
    }
    run
}

/// A look that finds each thing gone, but for these.
pub(in crate::ansible) fn looking(look: &Look<'_>, sights: &[(&str, Sight)]) -> Run {
    let sight = |item: &Item<'_>| {
        sights.iter().find(|(name, _)| *name == item.made.thing.to_string()).map_or(Sight::Gone, |(_, it)| it.clone())
    };
    let sights = look.steps.iter().map(|step| (step.number, step.items.iter().map(sight).collect())).collect();
    Run { sights, ..Run::default() }
}

fn after<const N: usize>(applies: [Run; N]) -> Footprint {
    let mut footprint = Footprint::default();
    for apply in &applies {
        footprint.record_apply(apply, |_| false);
        footprint = serde_json::from_value(json!(footprint)).unwrap();
    }
    footprint
}

/// The requested work, with `!` after what is stale.
fn work(footprint: &Footprint) -> Vec<String> {
    let shown = |Item { site, made, .. }: Item<'_>| {
        format!("{} {}{}", site.name(), made.thing, if made.is_stale { "!" } else { "" })
    };
    footprint.items().filter(|item| item.made.is_work()).map(shown).collect()
}

fn replacing(name: &str, written: &str, old: &str) -> TaskResult {
    making(name, written).but(|result| result.things[0].removed_lines = vec![old.into()])
}

fn removing(written: &str) -> TaskResult {
    standing(making("remove", written), Standing::Gone).with(Flag::Removal)
}

#[test]
fn a_thing_outlives_an_edit_and_is_stale_until_the_spec_names_it_again() {
    let (first, second) = (|| reaching([making("make", "user:ann")]), || reaching([making("make", "user:bob")]));
    assert_eq!(work(&after([first(), second()])), ["web user:ann!", "web user:bob"]);
    let back = after([first(), second(), reaching([naming("renamed", "user:ann")])]);
    assert_eq!(work(&back), ["web user:ann", "web user:bob!"]);
    assert_eq!(back.items().next().unwrap().maker.task.name, "renamed");
    assert_eq!(json!(back.counts()), json!({"things": 2, "stale": 1, "machines": 1}));
}

#[test]
fn a_failure_a_skip_an_idle_handler_or_a_skipped_include_makes_nothing_stale() {
    let include = |outcome| task("include", outcome).but(|result| result.task.kind = "include_tasks".into());
    let first = || reaching([include(Ok), making("make", "file:/a"), making("handle", "file:/b").with(Flag::Handler)]);
    for second in [task("other", Outcome::Failed), task("make", Skipped), include(Skipped)] {
        assert_eq!(work(&after([first(), reaching([second])])), ["web file:/a", "web file:/b"]);
    }
    assert_eq!(work(&after([first(), reaching([include(Ok)])])), ["web file:/a!", "web file:/b"]);
}

#[test]
fn what_an_apply_removes_is_dropped_with_all_that_is_in_it() {
    let made = ["directory:/a", "file:/a/b", "line:/a/c#x", "file:/a-b", "file:/a0"].map(|it| making(it, it));
    let footprint = after([reaching(made.into_iter().chain([removing("file:/a")]))]);
    assert_eq!(work(&footprint), ["web file:/a-b", "web file:/a0"]);
    assert!(after([reaching([making("make", "user:ann"), removing("user:ann")])]).items().next().is_none());
}

#[test]
fn a_line_is_ours_until_it_is_replaced_and_the_original_never_is() {
    let set = |new, old| reaching([replacing("set", &format!("line:/conf#{new}"), old)]);
    let lines = |footprint: Footprint| {
        Vec::from_iter(footprint.items().flat_map(|item| item.made.thing.lines.clone().into_keys()))
    };
    assert_eq!(lines(after([set("one", "original"), set("two", "one")])), ["two"]);
    assert_eq!(lines(after([set("one", "original"), set("original", "one")])), [""; 0]);
    let rotated = after(["old", "new"].map(|key| reaching([making("key", &format!("line:/keys#{key}"))])));
    assert_eq!(work(&rotated), ["web line:/keys", "web line:/keys!"]);
}

#[test]
fn a_file_of_ours_stands_for_its_lines_and_a_packages_does_not() {
    let with = |file| after([reaching([file, making("edit", "line:/conf#x")])]);
    assert_eq!(work(&with(making("make", "file:/conf"))), ["web file:/conf"]);
    assert_eq!(work(&with(standing(making("install", "file:/conf"), Standing::ByProduct))), ["web line:/conf"]);
}

#[test]
fn what_was_there_before_is_not_ours_for_being_stopped_and_started() {
    for written in ["unit:ssh.service", "process:sshd", "package:curl"] {
        assert_eq!(work(&after([reaching([removing(written), making("start", written)])])), [""; 0]);
        let ours = after([reaching([making("start", written), removing(written), making("start", written)])]);
        assert_eq!(work(&ours), [format!("web {written}")]);
    }
}

#[test]
fn things_stay_with_their_machine_when_a_host_leaves_moves_is_renamed_or_stands_for_another() {
    let at = |result, address: &str, id: &str| reaching_at([result], |_| (address.into(), id.into()));
    let (make, find) = (|| making("make", "file:/a"), || naming("make", "file:/a"));
    let then = |second| work(&after([at(make(), "here", "one"), second]));
    assert_eq!(then(at(find(), "there", "one")), ["web file:/a"]);
    assert_eq!(then(at(make(), "here", "rebuilt")), ["web file:/a"]);
    assert_eq!(then(at(find().on("www"), "here", "one")), ["www file:/a"]);
    assert_eq!(then(at(make().on("db"), "there", "two")), ["web file:/a!", "db file:/a"]);
    let replaced = then(at(make(), "there", "two"));
    assert!(
        replaced[0].starts_with("web-was-") && replaced[0].ends_with('!') && replaced[1] == "web file:/a",
        "{replaced:?}"
    );
    let back = after([at(make(), "here", "one"), at(make(), "there", "two"), at(find(), "here", "one")]);
    assert!(work(&back)[0] == "web file:/a" && work(&back)[1].starts_with("web-was-"), "{:?}", work(&back));
}

#[test]
fn past_the_limit_it_says_so_and_keeps_what_fits() {
    let heavy = |at| Thing { sign: "x".repeat(WEIGHT_LIMIT / 4), ..thing(&format!("file:/{at}")) };
    let mut footprint = Footprint::default();
    footprint
        .record_apply(&reaching([making("make", "file:/a").but(|it| it.things = (0..5).map(heavy).collect())]), |_| {
            false
        });
    assert!(footprint.has_overflowed && footprint.items().count() == 3);
}

#[test]
fn root_looks_for_the_things_of_a_user_who_can_no_longer_look() {
    let footprint = after([reaching([making("make", "file:/a").but(|result| result.task.delegate = "app".into())])]);
    let look = Look::at(&footprint, |_| true);
    assert_eq!(Vec::from_iter(look.steps.iter().map(|step| &step.route["ansible_become_user"])), ["app", "root"]);
    let failed = || Sight::Unseen("unknown user".into());
    for (second, seen) in [(Sight::There, Sight::There), (Sight::NoProbe, failed())] {
        let run = Run { sights: [(0, vec![failed()]), (1, vec![second])].into(), ..Run::default() };
        assert_eq!(Vec::from_iter(look.sights(&run).map(|(_, sight)| sight)), [Some(&seen)]);
    }
}

#[test]
fn keep_has_one_wildcard_and_all_else_is_text() {
    let keeps = |pattern: &str, written| Keep::new(&[pattern.into()]).unwrap().has(&thing(written));
    for (pattern, kept, other) in [
        ("file:/etc/cron.*", "line:/etc/cron.d/a", "file:/etc/crontab"),
        ("file:/a[1]?", "file:/a[1]?", "file:/a1"),
        (r"file:/a\*", "file:/a*", "file:/ab"),
        (r"file:/a\\*", r"file:/a\\b", "file:/a*"),
        ("directory:/srv/", "file:/srv/a", "file:/srv2"),
        ("line:/a", "line:/a", "file:/a"),
        ("unit:shop", "unit:shop.service", "unit:shop.timer"),
        ("package: jq", "package:jq", "package:jq2"),
        ("*:shop", "user:shop", "user:shops"),
    ] {
        assert!(keeps(pattern, kept) && !keeps(pattern, other), "{pattern}");
        assert!(keeps(&Keep::pattern(&thing(kept)), kept) && keeps("*", other), "{kept}");
    }
    assert_eq!(Keep::new(&["/etc/motd".into()]).err(), Some(KeepError::NoKind("/etc/motd".into())));
}
