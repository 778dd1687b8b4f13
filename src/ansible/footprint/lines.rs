//! Adds a change to a file's lines to the earlier ones.

use super::Made;
use super::merge::{Things, key, of_line};
use crate::ansible::run::{Kind, Standing};

impl Things<'_> {
    pub(super) fn take_lines(&mut self, mut made: Made) {
        let (path, is_our_file) = (made.thing.name.clone(), self.has_file(&made.thing.name));
        let mut has_lost_lines = false;
        for line in &made.thing.removed_lines {
            let was_ours = self.called(&path, Kind::Line).filter_map(|old| old.thing.lines.remove(line)).count() > 0;
            has_lost_lines |= was_ours;
            if !was_ours && !is_our_file {
                self.displace(of_line(&path, line));
            }
        }
        if has_lost_lines {
            self.succeed_emptied(&mut made);
        }
        let is_whole = made.thing.reversal.as_ref().is_none_or(|reversal| !reversal.earlier.is_empty());
        // A file of ours stands for its content. Only a line that a task names may have to go without it.
        if is_our_file && (is_whole || !made.is_named || is_empty(&made)) {
            return;
        }
        made.thing.lines.retain(|line, _| !self.displaced.remove(&of_line(&path, line)));
        if made.thing.standing != Standing::Requested {
            made.thing.part += "?";
        }
        // It has only taken lines out, or put back what an earlier task took out.
        if is_empty(&made) {
            match self.all.get_mut(&key(&made.thing)) {
                Some(old) => {
                    made.follow(old.thing.reversal.take());
                    return old.thing.reversal = made.thing.reversal;
                }
                None if made.only_takes_out() => made.thing.standing = Standing::Gone,
                None => return,
            }
        }
        self.insert(made);
    }

    /// A thing that has lost all its lines leaves the record. What those had replaced is now the new one's to restore.
    fn succeed_emptied(&mut self, made: &mut Made) {
        let there = self.called(&made.thing.name, Kind::Line).filter(|old| old.thing.standing != Standing::Gone);
        let mut emptied: Vec<_> = there.filter(|old| is_empty(old)).map(|old| (old.maker, key(&old.thing))).collect();
        emptied.sort_unstable();
        for old in emptied.iter().rev().filter_map(|(_, key)| self.all.remove(key)) {
            if old.thing.standing == Standing::Requested {
                made.follow(old.thing.reversal);
            }
        }
    }
}

impl Made {
    fn only_takes_out(&self) -> bool {
        let hunks = self.thing.reversal.as_ref().filter(|it| it.earlier.is_empty()).map_or(&[][..], |it| &it.hunks);
        !hunks.is_empty() && hunks.iter().all(|hunk| hunk.added.is_empty())
    }
}

fn is_empty(made: &Made) -> bool {
    made.thing.lines.is_empty() && made.thing.sign.is_empty()
}
