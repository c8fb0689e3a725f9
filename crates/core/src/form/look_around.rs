//! Patterns with look-around, which need an engine that backtracks.
//!
//! `fancy-regex` bounds how often it backtracks. What it may do between two such times is bounded here.

use fancy_regex::{Expr, Regex, RegexBuilder};

/// A match is tried with each limit in turn, and charged for the worst case of each. Most need only the first.
const BACKTRACK_LIMITS: [usize; 3] = [2, 32, 1_024];
/// The same for a pattern of degree 0, where a backtrack costs little.
const CHEAP_BACKTRACK_LIMITS: [usize; 3] = [32, 1_024, 65_536];
/// What the engine may keep for each part of a pattern.
const CACHE_BYTES: usize = 16 << 10;
const OPENINGS: [&str; 4] = ["(?=", "(?!", "(?<=", "(?<!"];

pub(super) struct Backtracker {
    pub attempts: Vec<(usize, Regex)>,
    /// Between two backtracks, the work grows with this power of the text's length.
    degree: u32,
}

/// The pattern with plain groups for its look-arounds. It is as large, and has no other syntax.
pub(super) fn flattened(pattern: &str) -> String {
    OPENINGS.iter().fold(pattern.to_owned(), |pattern, opening| pattern.replace(opening, "(?:"))
}

/// Roughly the bytes of a pattern's [`Backtracker`], given those of its flattened automaton.
pub(super) fn bytes(pattern: &str, automaton_bytes: usize) -> usize {
    let look_arounds: usize = OPENINGS.iter().map(|opening| pattern.matches(opening).count()).sum();
    BACKTRACK_LIMITS.len() * (2 * automaton_bytes + (1 + look_arounds) * CACHE_BYTES)
}

impl Backtracker {
    pub fn new(pattern: &str) -> Option<Self> {
        // This engine has no word boundary for ASCII alone.
        let [edge, inside] = ["(?:(?<=W)(?!W)|(?<!W)(?=W))", "(?:(?<=W)(?=W)|(?<!W)(?!W))"]
            .map(|it| it.replace('W', "[0-9A-Za-z_]"));
        let pattern = pattern.replace(r"(?-u:\b)", &edge).replace(r"(?-u:\B)", &inside);
        let attempt = |&limit: &usize| {
            let regex = RegexBuilder::new(&pattern)
                .backtrack_limit(limit)
                .delegate_dfa_size_limit(CACHE_BYTES)
                .build();
            Some((limit, regex.ok()?))
        };
        let degree = degree(&Expr::parse_tree(&pattern).ok()?.expr, false);
        let limits = if degree == 0 { CHEAP_BACKTRACK_LIMITS } else { BACKTRACK_LIMITS };
        Some(Self { attempts: limits.iter().map(attempt).collect::<Option<_>>()?, degree })
    }

    /// The most times that an attempt with this limit can go over the pattern.
    pub fn passes(&self, limit: usize, length: usize) -> usize {
        length.saturating_pow(self.degree).saturating_mul(limit + 1).saturating_add(length)
    }
}

/// A repetition goes over the text once, but a look-around in it starts anew at each step. One that holds a
/// look-around, and is in none, is free: each step leaves a branch, which is counted when it is taken.
fn degree(tree: &Expr, is_in_look_around: bool) -> u32 {
    let of_children = |is_in| tree.children_iter().map(|child| degree(child, is_in)).max().unwrap_or(0);
    match tree {
        Expr::Repeat { child, hi: usize::MAX, .. } => match look_around_degree(child) {
            Some(0) if !is_in_look_around => of_children(false),
            inner => 1 + inner.unwrap_or(0),
        },
        Expr::LookAround(..) => of_children(true),
        _ => of_children(is_in_look_around),
    }
}

/// None if it has no look-around.
fn look_around_degree(tree: &Expr) -> Option<u32> {
    match tree {
        Expr::LookAround(inner, _) => Some(degree(inner, true)),
        _ => tree.children_iter().filter_map(look_around_degree).max(),
    }
}
