//! What a run has just removed, for any object that has come to claim it meanwhile.

use super::marks::{self, Marker};
use super::{Footprint, Item, Look};
use crate::ansible::run::{Kind, Outcome, Places, Run, Sight, Standing};
use crate::managed::resource::Mark;

impl Footprint {
    /// The marks of what a teardown has removed, as far as its tasks name it or the probe has seen it go.
    pub fn taken_by(&self, run: &Run) -> Vec<(Places, Mark)> {
        let mut marks = Vec::new();
        for result in run.results.iter().filter(|result| result.outcome == Outcome::Changed) {
            let Some(machine) = result.place.as_ref().and_then(|place| run.machine_at(place)) else { continue };
            let (marker, gone) = (
                Marker::at(&machine, &self.identity),
                result.things.iter().filter(|it| it.standing == Standing::Gone && !it.is_a_restart()),
            );
            let taken = gone.flat_map(|thing| marker.losses(thing));
            let rewritten = result.rewrites.iter().map(|rewrite| marks::any_content(&rewrite.name));
            marks.extend(taken.chain(rewritten).chain(result.takes.iter().copied()).map(|mark| (marker.places, mark)));
        }
        marks
    }

    /// The same for an undo.
    pub fn taken_in(&self, undo: &Look<'_>, run: &Run) -> Vec<(Places, Mark)> {
        let undone = undo.sights(run).filter(|(item, sight)| {
            matches!(sight, Some(Sight::Undone | Sight::Unpurged(_))) && item.made.thing.standing > Standing::Altered
        });
        let marks = |(Item { site, made, .. }, _)| {
            let marker = Marker::of(site, &self.identity);
            marker
                .losses(&made.thing)
                .chain((made.thing.kind == Kind::Line).then(|| marks::any_content(&made.thing.name)))
                .map(move |mark| (marker.places, mark))
        };
        undone.flat_map(marks).collect()
    }
}
