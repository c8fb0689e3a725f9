//! Patterns with look-around, which need an engine that backtracks.
//!
//! `fancy-regex` bounds how often it backtracks. What it may do between two such times is bounded here.

use fancy_regex::{Expr, Regex, RegexBuilder};

/// A match is tried with each limit in turn, and charged for the worst case of each. Most need only the first.
const BACKTRACK_LIMITS: [usize; 2] = [16, 1_024];
/// What the engine may keep for each part of a pattern.
const CACHE_BYTES: usize = 16 << 10;
const OPENINGS: [&str; 4] = ["(?=", "(?!", "(?<=", "(?<!"];

pub(super) struct Backtracker {
    pub attempts: Vec<(usize, Regex)>,
    /// Between two backtracks, the work grows with this power of the text's length.
    pub degree: u32,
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
        let attempts = BACKTRACK_LIMITS.iter().map(attempt).collect::<Option<_>>()?;
        Some(Self { attempts, degree: degree(&Expr::parse_tree(&pattern).ok()?.expr).max(1) })
    }
}

/// A repetition goes over the text once, but a look-around in it starts anew at each step.
fn degree(tree: &Expr) -> u32 {
    match tree {
        Expr::Repeat { child, hi: usize::MAX, .. } => 1 + look_around_degree(child),
        _ => tree.children_iter().map(degree).max().unwrap_or(0),
    }
}

fn look_around_degree(tree: &Expr) -> u32 {
    match tree {
        Expr::LookAround(inner, _) => degree(inner),
        _ => tree.children_iter().map(look_around_degree).max().unwrap_or(0),
    }
}
