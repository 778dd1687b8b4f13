//! The same work, confined and not, turn and turn about under one provider.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};

use crate::sides::{Finale, Work};
use crate::support::World;

/// The most that confinement may add.
const TARGET: f64 = 0.10;

/// Of applies to one object.
pub fn applies(world: &World, finale: &Finale<'_>, title: &str, work: &Work, rounds: u32) -> bool {
    let work = |round| work.with(json!({"label": World::unique("side"), "round": round}));
    let objects = [false, true].map(|is_confined| world.ready(finale.create_as(&work(0), is_confined)));
    let is_met = compare(finale, title, rounds, |side, round| finale.apply(&objects[side], &work(round)));
    objects.iter().for_each(|object| retain(world, object));
    is_met
}

/// Of new objects, from creation to a proven deletion. A confined one builds its modules' payloads itself.
pub fn lifecycles(world: &World, finale: &Finale<'_>, title: &str, work: &Work, rounds: u32) -> bool {
    compare(finale, title, rounds, |side, _| {
        let object = world.ready(finale.create_as(&work.with(json!({"label": World::unique("side")})), side == 1));
        world.delete(&object);
        world.gone(&object);
    })
}

pub fn start<'a>(world: &'a World, tools: &[PathBuf], allowed: &[PathBuf]) -> Finale<'a> {
    println!("\n{:44}{:>10}{:>16}{:>8}{:>8}", "", "Provider", "Confined", "more", "target");
    Finale::start_allowing(world, tools, allowed)
}

fn compare(finale: &Finale<'_>, title: &str, rounds: u32, step: impl Fn(usize, u32)) -> bool {
    let mut cpu = [Duration::ZERO; 2];
    for (round, side) in (1..=rounds).flat_map(|round| [(round, 0), (round, 1)]) {
        let before = finale.cpu();
        step(side, round);
        cpu[side] += finale.cpu().saturating_sub(before) / rounds;
    }
    let (more, [plain, confined]) = (cpu[1].div_duration_f64(cpu[0]) - 1., cpu.map(|cpu| cpu.as_millis()));
    let verdict = if more > TARGET { "  missed" } else { "" };
    println!("{title:44}{plain:>7} ms{confined:>13} ms{:>7.0}%{:>7}%{verdict}", more * 100., TARGET * 100.);
    more <= TARGET
}

pub fn retain(world: &World, object: &Value) {
    world.annotate(object, finale_apis::names::DELETION_POLICY, Some("retain"));
    world.delete(object);
    world.gone(object);
}
