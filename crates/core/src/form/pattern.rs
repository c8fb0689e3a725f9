//! Patterns, with a bound on the work of compiling and of matching them.
//!
//! Work is counted from sizes and never timed, and a cached pattern is charged like a new one, so
//! the same input always gets the same verdict.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use regex_automata::nfa::thompson::pikevm::PikeVM;
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_syntax::hir::{Hir, HirKind};

use super::ecma;
use super::look_around::{self, Backtracker};

const SOURCE_BYTES: usize = 4096;
const PROGRAM_BYTES: usize = 1 << 20;
/// What parsing a byte of source, or four of its translation, is charged in bytes of program.
const SOURCE_WEIGHT: usize = 128;
/// Bytes of program for one form or schema.
const COMPILE_BUDGET: usize = 4 << 20;
/// Steps of matching for one answer.
const MATCH_BUDGET: usize = 16 << 20;
/// Both kinds of work for all the forms of a batch. One form alone always fits.
const BATCH_BUDGET: usize = 32 << 20;
/// Bytes of program that a thread keeps.
const CACHE_BYTES: usize = 8 << 20;

thread_local! {
    static CACHE: RefCell<Cache> = RefCell::default();
}

/// Why a text was not matched against a pattern.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unmatched {
    /// The pattern cannot be compiled, or not within the budget.
    Pattern,
    /// The text is too long for a pattern of this size.
    Text,
}

/// The patterns of one form or schema, and the work that they have taken.
#[derive(Default)]
pub(crate) struct Patterns {
    programs: HashMap<String, Option<Program>>,
    compile_work: usize,
    match_work: usize,
    /// Those of the batch's earlier forms too, none of which is compiled twice.
    compiled: HashMap<String, Compiled>,
    batch_work: usize,
}

impl Patterns {
    /// Gives the batch's next form budgets of its own. False if the batch as a whole has taken too much.
    pub(crate) fn next_form(&mut self) -> bool {
        self.programs.clear();
        self.compile_work = 0;
        self.batch_work += std::mem::take(&mut self.match_work);
        self.batch_work <= BATCH_BUDGET
    }

    /// Whether the pattern can be enforced.
    pub(crate) fn admit(&mut self, source: &str) -> bool {
        self.program(source).is_some()
    }

    /// Whether the pattern matches anywhere in the text.
    pub(crate) fn is_match(&mut self, source: &str, text: &str) -> Result<bool, Unmatched> {
        let Program { engine, width } = self.program(source).ok_or(Unmatched::Pattern)?;
        let (length, setup) = (text.len() + 1, source.len() + 64);
        match engine {
            Engine::Linear(machine) => {
                self.spend(
                    width.saturating_mul(length).saturating_add(setup + machine.get_nfa().states().len()),
                )?;
                Ok(machine.is_match(&mut machine.create_cache(), text))
            }
            Engine::Backtracking(backtracker) => {
                for (limit, regex) in &backtracker.attempts {
                    self.spend(
                        width.saturating_mul(backtracker.passes(*limit, length)).saturating_add(setup),
                    )?;
                    if let Ok(is_match) = regex.is_match(text) {
                        return Ok(is_match);
                    }
                }
                Err(Unmatched::Text)
            }
        }
    }

    fn spend(&mut self, steps: usize) -> Result<(), Unmatched> {
        let work = self.match_work.saturating_add(steps);
        self.match_work = Some(work).filter(|&work| work <= MATCH_BUDGET).ok_or(Unmatched::Text)?;
        Ok(())
    }

    fn program(&mut self, source: &str) -> Option<Program> {
        if source.len() > SOURCE_BYTES {
            return None;
        }
        if let Some(known) = self.programs.get(source) {
            return known.clone();
        }
        if self.compile_work >= COMPILE_BUDGET {
            return None;
        }
        let compiled = self.compiled.entry(source.to_owned()).or_insert_with(|| {
            let compiled = CACHE.with_borrow_mut(|cache| cache.get(source));
            self.batch_work += compiled.work;
            compiled
        });
        let Compiled { program, work } = compiled.clone();
        self.compile_work += work;
        // What is admitted fits the budget in any order, so an answer's check can compile it all again.
        let program = program.filter(|_| self.compile_work <= COMPILE_BUDGET);
        self.programs.insert(source.to_owned(), program.clone());
        program
    }
}

#[derive(Clone)]
struct Program {
    engine: Engine,
    /// The most steps that one byte of text can take.
    width: usize,
}

#[derive(Clone)]
enum Engine {
    /// The slowest of its kind, but the cheapest to build, and its worst case is known.
    Linear(PikeVM),
    Backtracking(Arc<Backtracker>),
}

#[derive(Clone)]
struct Compiled {
    program: Option<Program>,
    work: usize,
}

#[derive(Default)]
struct Cache {
    entries: HashMap<String, Compiled>,
    bytes: usize,
}

impl Cache {
    fn get(&mut self, source: &str) -> Compiled {
        if let Some(known) = self.entries.get(source) {
            return known.clone();
        }
        if self.bytes > CACHE_BYTES {
            *self = Self::default();
        }
        let compiled = compile(source);
        self.bytes += compiled.work;
        self.entries.insert(source.to_owned(), compiled.clone());
        compiled
    }
}

fn compile(source: &str) -> Compiled {
    let translated = ecma::translate(source);
    let parsing = (1 + source.len() + translated.as_ref().map_or(0, String::len) / 4) * SOURCE_WEIGHT;
    let parsed = translated.and_then(|pattern| match regex_syntax::parse(&pattern) {
        Ok(tree) => Some((tree, None)),
        Err(_) => Some((regex_syntax::parse(&look_around::flattened(&pattern)).ok()?, Some(pattern))),
    });
    let Some((tree, with_look_around)) = parsed else { return Compiled { program: None, work: parsing } };
    let config =
        thompson::Config::new().nfa_size_limit(Some(PROGRAM_BYTES)).which_captures(WhichCaptures::Implicit);
    let Ok(automaton) = thompson::Compiler::new().configure(config).build_from_hir(&tree) else {
        return Compiled { program: None, work: parsing + PROGRAM_BYTES };
    };
    let mut bytes = automaton.memory_usage();
    let engine = match with_look_around {
        None => PikeVM::new_from_nfa(automaton).ok().map(Engine::Linear),
        Some(pattern) => {
            bytes = look_around::bytes(&pattern, bytes).min(PROGRAM_BYTES);
            let backtracker = (bytes < PROGRAM_BYTES).then(|| Backtracker::new(&pattern)).flatten();
            backtracker.map(|backtracker| Engine::Backtracking(backtracker.into()))
        }
    };
    Compiled { program: engine.map(|engine| Program { engine, width: width(&tree) }), work: parsing + bytes }
}

/// The size of a pattern with its repetitions written out. The parser bounds the depth.
fn width(tree: &Hir) -> usize {
    let parts = tree.kind().subs().iter().map(width).fold(1, usize::saturating_add);
    match tree.kind() {
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Repetition(times) => parts.saturating_mul(times.max.unwrap_or(times.min).max(1) as usize),
        _ => parts,
    }
}
