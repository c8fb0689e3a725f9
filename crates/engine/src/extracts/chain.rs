//! Which of the known extracts follow each other from the beginning of the feed.

use std::collections::HashMap;

use interlog_store::backend::{Position, Span};

#[derive(Debug, PartialEq)]
pub(super) struct Chain {
    pub spans: Vec<Span>,
    pub end: Position,
    /// Where the next extract starts, if there is one beyond the end. An erasure leaves such gaps.
    pub gap_until: Option<Position>,
}

impl Chain {
    /// A stored extract takes the place of an unkept one, since other servers build on it.
    pub fn of(stored: Vec<Span>, unkept: &mut Vec<Span>, beginning: Position) -> Self {
        let mut by_start: HashMap<_, _> =
            stored.into_iter().map(|span| (span.from.0.clone(), span)).collect();
        unkept.retain(|span| !by_start.contains_key(&span.from.0));
        by_start.extend(unkept.iter().map(|span| (span.from.0.clone(), span.clone())));
        let (mut spans, mut end) = (Vec::new(), beginning);
        while let Some(span) = by_start.remove(&end.0) {
            end = span.to.clone();
            spans.push(span);
        }
        // What starts inside the chain was cut otherwise by a server that lost a race, and is of no use.
        let later = by_start.into_values().map(|span| span.from).filter(|start| start.has_reached(&end));
        Self { gap_until: later.min_by_key(|start| start.entries_since(&end)), spans, end }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn span(from: [u64; 2], to: [u64; 2]) -> Span {
        Span { from: Position(from.into()), to: Position(to.into()), latest: Default::default() }
    }

    #[test]
    fn a_chain_ends_at_its_first_gap_and_passes_over_what_does_not_fit() {
        let (first, second) = (span([0, 0], [2, 3]), span([2, 3], [5, 4]));
        let stored = vec![span([9, 9], [12, 9]), span([7, 4], [9, 9]), span([6, 3], [8, 8]), first.clone()];
        let mut unkept = vec![span([0, 0], [3, 2]), second.clone()];
        let chain = Chain::of(stored, &mut unkept, Position(vec![0, 0]));
        let (end, gap_until) = (second.to.clone(), Some(Position(vec![7, 4])));
        assert_eq!(chain, Chain { spans: vec![first, second.clone()], end, gap_until });
        assert_eq!(unkept, [second]);
    }
}
