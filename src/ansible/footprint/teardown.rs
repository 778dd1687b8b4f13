//! What a teardown adds to the footprint. It takes nothing off: only a look says that a thing is gone.

use std::collections::HashSet;

use super::merge::{self, Things};
use super::{Fate, Footprint, Made, sites};
use crate::ansible::run::{Flag, Kind, Run, Standing, Task, TaskResult, Thing};

impl Footprint {
    pub fn record_teardown(&mut self, run: &Run) {
        let (mut results, hosts) = (self.follow(run, false), sites::hosts_of(run));
        for (at, site) in self.sites.iter_mut().enumerate() {
            // It ran in the provider's pod, whatever its plays name.
            site.is_torn_down = hosts.contains(site.host.as_str()) || site.host == "localhost";
            let results = results.remove(&at).unwrap_or_default();
            let makers: HashSet<_> =
                site.items().filter(|item| item.made.is_work()).map(|item| item.maker.task.id()).collect();
            self.was_rewritten |= results.iter().any(|result| {
                !result.task.is(Flag::Opaque)
                    && makers.contains(&result.task.id())
                    && result.things.iter().any(|it| !it.lines.is_empty())
            });

            let set_up: HashSet<_> =
                results.iter().filter(|result| is_set_up(result)).map(|it| &it.task.arguments).collect();
            for made in site.things.iter_mut().filter(|made| matches!(made.fate, None | Some(Fate::Shared))) {
                made.fate = set_up.contains(&site.makers[made.maker].task.arguments).then_some(Fate::Shared);
            }
            let tasks: Vec<_> = site.makers.iter().map(|maker| maker.task.clone()).collect();
            site.change(&results, |things, result, makers| {
                result.things.iter().for_each(|thing| take(things, thing, result, makers.len(), &tasks));
                result
                    .claims
                    .iter()
                    .filter(|_| result.has_succeeded())
                    .for_each(|claim| take_claim(things, claim, result, &tasks));
            });
        }
        self.tidy();
    }
}

fn is_set_up(result: &TaskResult) -> bool {
    result.has_succeeded() && result.task.is(Flag::Shareable) && !result.task.is(Flag::Removal)
}

/// `tasks` are those of the site's makers.
fn take(things: &mut Things<'_>, thing: &Thing, result: &TaskResult, maker: usize, tasks: &[Task]) {
    let is_repeated = |made: &Made| tasks.get(made.maker).is_some_and(|task| task.id() == result.task.id());
    if thing.standing != Standing::Requested || thing.kind == Kind::Call {
        return;
    }
    let mut thing = Thing { standing: Standing::OfTeardown, ..thing.clone() };
    if thing.kind == Kind::Line {
        if ["copy", "template", "assemble", "get_url"].iter().any(|builtin| result.task.is_like(builtin)) {
            // A task of the apply that only mends drift takes none of our lines out.
            let is_replaced =
                |made: &&mut Made| thing.removed_lines.iter().any(|line| made.thing.lines.contains_key(line));
            things
                .called(&thing.name, Kind::Line)
                .filter(is_replaced)
                .for_each(|made| made.fate = Some(Fate::Rewritten));
            // Only of a file that is on record as new is it known that the teardown has not restored it.
            let named = things.called(&thing.name, Kind::File).filter(|made| made.thing.standing == Standing::Named);
            named.filter(|made| !is_repeated(made)).for_each(|made| made.fate = Some(Fate::Rewritten));
        }
        thing.lines.retain(|line, _| !things.displaced.contains(&merge::of_line(&thing.name, line)));
        thing.part = "teardown".into();
    }
    if thing.kind != Kind::Line || !thing.lines.is_empty() {
        things.insert(Made { thing, maker, ..Made::default() });
    }
}

fn take_claim(things: &mut Things<'_>, claim: &Thing, result: &TaskResult, tasks: &[Task]) {
    let fate = match claim.kind {
        Kind::Package | Kind::Directory if is_set_up(result) => Fate::Shared,
        Kind::Call if result.task.is(Flag::Removal) => Fate::Removed,
        _ => return,
    };
    let is_meant = |made: &&mut Made| match claim.kind {
        // A stale call of the same name may have been made somewhere else.
        Kind::Call => !made.is_stale || made.thing.part == claim.part,
        // One that a checkout or an archive has made stands for all that is in it.
        Kind::Directory => tasks.get(made.maker).is_none_or(|task| task.is(Flag::Shareable)),
        _ => true,
    };
    things.called(&claim.name, claim.kind).filter(is_meant).for_each(|made| made.fate = Some(fate));
}
