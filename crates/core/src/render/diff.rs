//! A change to a text, line by line.

use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

/// The work grows with the square of this. Past it, all between the first and the last change counts as replaced.
const MOST_COMPARED_LINES: usize = 2_000;

/// A change to a text.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Diff {
    /// The file.
    pub path: Option<String>,
    /// No old text was given.
    pub is_new: bool,
    /// Every line of both sides.
    pub lines: Vec<DiffLine>,
}

/// One line of a diff.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct DiffLine {
    /// Which side has it.
    pub mark: Mark,
    /// Its number in the old text, from 1.
    pub old: Option<usize>,
    /// Its number in the new text, from 1.
    pub new: Option<usize>,
    /// Without its line feed. A carriage return stays.
    pub text: String,
    /// It ends its side with no line feed, where the other side ends with one.
    pub lacks_newline: bool,
}

/// Which side of a diff has a line.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    /// Both.
    Same,
    /// The old one.
    Removed,
    /// The new one.
    Added,
}

impl Diff {
    /// Compares two texts, with bounded work.
    pub fn new(path: Option<String>, old: Option<&str>, new: &str) -> Self {
        let is_whole = |text: &str| text.is_empty() || text.ends_with('\n');
        let ends_differ = is_whole(old.unwrap_or_default()) != is_whole(new);
        let [before, after] = [old.unwrap_or_default(), new].map(|text| {
            let split =
                |line| str::strip_suffix(line, '\n').map_or((line, ends_differ), |line| (line, false));
            text.split_inclusive('\n').map(split).collect::<Vec<_>>()
        });
        let line = |mark, old: Option<usize>, new: Option<usize>| {
            let &(text, lacks_newline) = old.map_or_else(|| after.get(new?), |old| before.get(old))?;
            let [old, new] = [old, new].map(|index| index.map(|index| index + 1));
            Some(DiffLine { mark, old, new, text: text.to_owned(), lacks_newline })
        };
        let mut lines = Vec::new();
        for (tag, olds, news) in stretches(&before, &after) {
            if tag == DiffTag::Equal {
                lines.extend(olds.zip(news).filter_map(|(old, new)| line(Mark::Same, Some(old), Some(new))));
            } else {
                lines.extend(olds.filter_map(|old| line(Mark::Removed, Some(old), None)));
                lines.extend(news.filter_map(|new| line(Mark::Added, None, Some(new))));
            }
        }
        Self { path, is_new: old.is_none(), lines }
    }

    /// How many lines it adds.
    pub fn added(&self) -> usize {
        self.lines.iter().filter(|line| line.mark == Mark::Added).count()
    }

    /// How many lines it removes.
    pub fn removed(&self) -> usize {
        self.lines.iter().filter(|line| line.mark == Mark::Removed).count()
    }

    /// The changes, each with so many unchanged lines around it. It leaves text out, so it is not for an approval's arguments.
    pub fn hunks(&self, context: usize) -> Vec<&[DiffLine]> {
        let mut hunks: Vec<Range<usize>> = Vec::new();
        for (index, _) in self.lines.iter().enumerate().filter(|(_, line)| line.mark != Mark::Same) {
            let around = index.saturating_sub(context)
                ..index.saturating_add(context).saturating_add(1).min(self.lines.len());
            match hunks.last_mut().filter(|last| last.end >= around.start) {
                Some(last) => last.end = around.end,
                None => hunks.push(around),
            }
        }
        hunks.into_iter().filter_map(|hunk| self.lines.get(hunk)).collect()
    }
}

type Stretch = (DiffTag, Range<usize>, Range<usize>);

fn stretches(old: &[(&str, bool)], new: &[(&str, bool)]) -> Vec<Stretch> {
    let head = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let ends = old.iter().skip(head).rev().zip(new.iter().skip(head).rev());
    let tail = ends.take_while(|(old, new)| old == new).count();
    let (olds, news) = (head..old.len() - tail, head..new.len() - tail);
    let mut stretches = vec![(DiffTag::Equal, 0..head, 0..head)];
    match old.get(olds.clone()).zip(new.get(news.clone())) {
        Some((old, new)) if old.len() + new.len() <= MOST_COMPARED_LINES => {
            let shift = |range: Range<usize>| head + range.start..head + range.end;
            let found =
                capture_diff_slices(Algorithm::Myers, old, new).into_iter().map(|op| op.as_tag_tuple());
            stretches.extend(found.map(|(tag, olds, news)| (tag, shift(olds), shift(news))));
        }
        _ => stretches.push((DiffTag::Replace, olds.clone(), news.clone())),
    }
    stretches.push((DiffTag::Equal, olds.end..old.len(), news.end..new.len()));
    stretches
}
