//! Random playbooks, with random edits and a neighbour's changes. After the deletion only the neighbour's are left.
//!
//! The neighbour works in two folders, and the playbook in only one, so the other shows what has to be left.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::footprint::host::{Host, inventory};
use crate::footprint::verdict::{applied, delete};
use crate::support::{Flavour, TREE, World, merged};

const GIVEN: &str = r"
printf '%s\n' top '#key0=0' 'a {' 1 '}' '#key1=0' middle drop0 '' 'b {' drop1 '}' end >settings
for n in 0 1; do echo Welcome >motd$n; echo stock >default$n; done";

/// What a playbook may do. N tells two of a kind apart, and an edit changes V.
const ON_FILES: [&[&str]; 12] = [
    &["file: {path: R/siteN/sub, state: directory}", "copy: {dest: R/siteN/sub/fileV, content: xV}"],
    &["copy: {dest: R/newN, content: xV}"],
    &["copy: {dest: R/namedN-V, content: x}"],
    &[r#"copy: {dest: R/motdN, content: "Ours\nV\n", mode: "060V"}"#, "lineinfile: {path: R/motdN, line: signed}"],
    &["lineinfile: {path: R/settings, line: ownN=V}"],
    &["lineinfile: {path: R/settings, regexp: '^#?keyN=', line: keyN=1V}"],
    &[r#"blockinfile: {path: R/settings, marker: '# {mark} N', insertafter: top, block: "c {\nV\n}"}"#],
    &["lineinfile: {path: R/created, line: lineN-V, create: true}"],
    &["file: {path: R/linkN, src: motdV, state: link, force: true, follow: false}"],
    &["file: {path: R/defaultN, state: absent}", "lineinfile: {path: R/settings, line: dropN, state: absent}"],
    &["shell: {cmd: 'mkdir -p R/toolN-V/bin; echo 1 >R/toolN-V/bin/run', creates: R/toolN-V}"],
    &["copy: {dest: R/onceN, content: x, force: false}", "lineinfile: {path: R/onceN, line: lineV}"],
];
const ON_A_SYSTEM: [&[&str]; 4] = [
    &["user: {name: userN-V}"],
    &["group: {name: teamN-V}", "user: {name: deploy, groups: teamN-V, append: true}"],
    &[
        "user: {name: ownerN, system: true, create_home: false}",
        "file: {path: R/ownedN-V, state: directory, owner: ownerN}",
    ],
    &[r#"apt: {name: "{{ ['tree', 'jq'][(N + V) % 2] }}"}"#],
];
const NEIGHBOURS: [&str; 5] = [
    "echo theirsV >>settings",
    "sed -i '1i firstV' settings",
    "echo theirsV >>created",
    "echo theirs >theirsV",
    "mkdir -p siteN; echo orders >>siteN/data",
];

struct Play {
    rng: Rng,
    /// By kind and N, the V of each that the playbook has.
    chosen: BTreeMap<(usize, usize), usize>,
    kinds: Vec<&'static [&'static str]>,
}

impl Play {
    /// It begins with each of `first`.
    fn new(seed: u64, first: &[&'static [&'static str]]) -> Self {
        let (chosen, kinds) = ((0..first.len()).map(|kind| ((kind, 0), 0)).collect(), [first, &ON_FILES].concat());
        let mut play = Self { rng: Rng::with_seed(seed), chosen, kinds };
        (0..4).for_each(|_| play.edit());
        play
    }

    fn edit(&mut self) {
        let some = self.rng.choice(self.chosen.keys().copied().collect::<Vec<_>>());
        match some.filter(|_| self.chosen.len() > 1).zip(self.rng.choice([true, false])) {
            Some((key, true)) => drop(self.chosen.remove(&key)),
            Some((key, false)) => drop(self.chosen.insert(key, (self.chosen[&key] + 1) % 3)),
            None => {}
        }
        for _ in 0..2 {
            self.chosen.insert((self.rng.usize(..self.kinds.len()), self.rng.usize(..2)), self.rng.usize(..3));
        }
    }

    fn spec(&mut self, hosts: &str, root: &str) -> Value {
        let mut playbook = format!("- hosts: {hosts}\n  gather_facts: false\n  tasks:\n");
        for (&(kind, n), &v) in &self.chosen {
            for (at, task) in self.kinds[kind].iter().enumerate() {
                let task = fill(task, n, v).replace("R/", &format!("{root}/"));
                playbook += &format!("    - {{name: task {kind} {n} {at}, {task}}}\n");
            }
        }
        json!({"playbookInline": playbook, "prune": self.rng.bool(), "teardown": {"leftovers": "Remove"}})
    }

    fn neighbour(&mut self) -> String {
        fill(self.rng.choice(NEIGHBOURS).unwrap(), self.rng.usize(..2), self.rng.usize(..100))
    }
}

fn fill(text: &str, n: usize, v: usize) -> String {
    text.replace('N', &n.to_string()).replace('V', &v.to_string())
}

/// `shell` runs a script on the host, and `place` is the rest of the spec.
fn leaves_only_the_neighbours_work(
    world: &World,
    mut play: Play,
    (hosts, place): (&str, Value),
    top: &str,
    shell: impl Fn(&str) -> String,
) {
    let in_both = |script: &str| {
        ["played", "reference"].map(|it| shell(&format!("mkdir -p {top}/{it}; cd {top}/{it}\n{script}")))
    };
    in_both(GIVEN);
    let (root, mut story) = (format!("{top}/played"), String::new());
    let mut spec = play.spec(hosts, &root);
    let run = world.run("", merged(place, spec.clone()));
    for edits_left in (0..3).rev() {
        applied(world, &run);
        let change = play.neighbour();
        in_both(&change);
        story += &format!("prune: {}\n{}then: {change}\n", spec["prune"], spec["playbookInline"].as_str().unwrap());
        if edits_left > 0 {
            play.edit();
            spec = play.spec(hosts, &root);
            world.edit(&run, spec.clone());
        }
    }
    let block = delete(world, &run);
    assert!(block.is_null(), "{top}: {}\n{story}", block["message"]);
    let [played, reference] = in_both(TREE);
    assert!(played == reference, "{top} has:\n{played}\nand not:\n{reference}\n{story}{}", world.receipt(&run));
}

/// `SEEDS=100` plays more.
fn seeds(default: u64) -> std::ops::Range<u64> {
    0..std::env::var("SEEDS").map_or(default, |count| count.parse().unwrap())
}

#[test]
fn files_and_lines() {
    let world = World::new();
    let _provider = world.start(&[]);
    for seed in seeds(4) {
        let top = format!("{}/seed-{seed}", world.dir.display());
        leaves_only_the_neighbours_work(&world, Play::new(seed, &[]), ("localhost", json!({})), &top, |it| {
            world.shell(it)
        });
    }
}

#[test]
fn with_accounts_and_packages() {
    let world = World::new();
    let _provider = world.start(&[]);
    for seed in seeds(1) {
        let host = Host::boot(&world, Flavour::Plain, "");
        let place = inventory(json!({"web": merged(host.login("deploy"), json!({"ansible_become": true}))}));
        host.server.run("useradd zoe; dpkg --install /srv/packages/libonig5_*.deb");
        let top = format!("/srv/seed-{seed}");
        leaves_only_the_neighbours_work(&world, Play::new(seed, &ON_A_SYSTEM), ("all", place), &top, |it| {
            host.server.run(it)
        });
        host.has_only(&[&format!("directory:{top}"), "group:zoe", "package:libonig5", "user:zoe"]);
    }
}
