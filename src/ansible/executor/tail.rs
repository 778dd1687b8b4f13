//! The end of what a job prints.

use std::collections::VecDeque;

use crate::ansible::executor::Printed;

const LIMIT: usize = 256 * 1024;

#[derive(Default)]
pub(super) struct Tail {
    kept: VecDeque<u8>,
    is_cut: bool,
    lost_lines: usize,
}

impl Tail {
    pub fn push(&mut self, bytes: &[u8]) {
        self.kept.extend(bytes);
        let excess = self.kept.len().saturating_sub(LIMIT);
        self.lost_lines += self.kept.drain(..excess).filter(|byte| *byte == b'\n').count();
        self.is_cut |= excess > 0;
    }

    /// It has no part of a line, which masking would not know for part of a secret, but for the last one of a job.
    pub fn read(&mut self, has_ended: bool) -> Printed {
        let all = String::from_utf8_lossy(self.kept.make_contiguous());
        let text = if self.is_cut { all.split_once('\n').map_or("", |(_, rest)| rest) } else { &all };
        let end = if has_ended { text.len() } else { text.rfind('\n').map_or(0, |at| at + 1) };
        Printed { text: text[..end].into(), lines_before: self.lost_lines + usize::from(self.is_cut) }
    }
}

#[test]
fn only_whole_lines_are_kept_and_the_rest_is_counted() {
    let mut tail = Tail::default();
    (0..100_000).for_each(|number| tail.push(format!("line {number}\n").as_bytes()));
    tail.push(b"unfinished");
    let Printed { text, lines_before } = tail.read(false);
    assert!(text.starts_with(&format!("line {lines_before}\n")) && text.ends_with("line 99999\n"));
    assert!(text.len() <= LIMIT && tail.read(true).text.ends_with("unfinished"));
}
