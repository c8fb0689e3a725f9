//! A rule's `when`. CEL checks only syntax, so the names in it are checked here, and its comparisons are made strict.

use std::sync::atomic::Ordering::Relaxed;

use cel::common::ast::operators::{EQUALS, NOT_EQUALS};
use cel::common::ast::{CallExpr, EntryExpr, Expr, LiteralValue, SourceInfo};
use cel::{Context, DeclarationError, Env, ExecutionError, IdedExpr, Value, extensions};
use regex::{Regex, RegexBuilder};

use super::operators::{self, COMPARISONS, DOUBLE, Inexact, MATCHES, ROUNDED, STRICT};
use super::scope::{NO_REQUESTER, Scope, VARIABLES};

const MOST_BYTES: usize = 8 << 10;
/// Parsing and evaluating are recursive.
const MOST_BRACKETS: u16 = 12;
const MOST_DEPTH: u16 = 32;
const PATTERN_BYTES: usize = 1 << 20;

const TYPE_NAMES: [&str; 10] =
    ["bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"];

pub(super) struct Condition {
    source: String,
    expression: IdedExpr,
    steps: u64,
    pub reads_requester: bool,
    /// It says the same of every call.
    pub is_constant: bool,
}

/// Why a condition is refused, and at which of its characters.
pub(super) struct Refused {
    pub at: usize,
    pub cause: String,
}

/// Compiles the conditions of one policy.
pub(super) struct Compiler {
    env: Env,
    patterns: Vec<Regex>,
}

impl Compiler {
    pub fn new() -> Result<Self, DeclarationError> {
        let mut env = Env::stdlib();
        env.add_extension(extensions::strings)?;
        Ok(Self { env, patterns: Vec::new() })
    }

    pub fn compile(&mut self, source: &str) -> Result<Condition, Refused> {
        if source.len() > MOST_BYTES {
            return Err(Refused {
                at: 0,
                cause: format!("it has {} bytes; the limit is {MOST_BYTES}", source.len()),
            });
        }
        let parser = self.env.parser().max_recursion_depth(MOST_BRACKETS);
        let (mut expression, places) = parser.parse_with_source_info(source).map_err(|faults| {
            let (line, column, cause) =
                faults.errors.first().map_or((1, 1, ""), |it| (it.pos.0, it.pos.1, &it.msg));
            let before =
                source.split_inclusive('\n').take(line.max(1) as usize - 1).flat_map(str::chars).count();
            // The list of all that could have come next only hides the cause.
            let cause = cause.split(" expecting {").next().unwrap_or_default().to_owned();
            Refused { at: before + column.max(1) as usize - 1, cause }
        })?;
        let mut walk =
            Walk { compiler: self, places: &places, locals: Vec::new(), read: Vec::new(), steps: 0 };
        walk.visit(&mut expression, 0)?;
        let (reads_requester, is_constant) = (walk.read.contains(&"requester"), walk.read.is_empty());
        Ok(Condition {
            source: source.to_owned(),
            expression,
            steps: walk.steps,
            reads_requester,
            is_constant,
        })
    }

    /// What the conditions run in.
    pub fn finish(mut self) -> Result<Env, DeclarationError> {
        operators::declare(&mut self.env, self.patterns).map(|()| self.env)
    }
}

impl Condition {
    /// An error is in words for the model.
    pub fn holds(&self, scope: &Scope, context: &Context) -> Result<bool, String> {
        scope.charge(self.steps);
        scope.round_steps.store(self.steps, Relaxed);
        match context.resolve(&self.expression) {
            _ if scope.is_spent() => {
                Err("the arguments are too much work to check; send less at once".into())
            }
            Ok(Value::Bool(holds)) => Ok(holds),
            Ok(_) => Err("the result is neither true nor false".into()),
            Err(error) => Err(self.explain(error)),
        }
    }

    /// CEL's own words may quote values, which `keys_only` capture must not keep.
    fn explain(&self, error: ExecutionError) -> String {
        match error {
            ExecutionError::NoSuchKey(key) if self.source.contains(&*key) => {
                format!("the key {key:?} is missing")
            }
            ExecutionError::NoSuchKey(_) => "a key is missing".into(),
            ExecutionError::UndeclaredReference(name) if *name == "requester" => NO_REQUESTER.into(),
            ExecutionError::FunctionError { function, message } if function == STRICT => message,
            ExecutionError::FunctionError { function, .. } => format!("`{function}` cannot take its value"),
            ExecutionError::NoSuchOverload(misfit)
                if misfit.argument_types().iter().any(|it| it == Inexact::NAME) =>
            {
                ROUNDED.into()
            }
            ExecutionError::NoSuchOverload(misfit) => {
                format!(
                    "`{}` cannot take ({})",
                    misfit.function().trim_matches('_'),
                    misfit.argument_types().join(", ")
                )
            }
            ExecutionError::IndexOutOfBounds(_) => "a list is too short".into(),
            ExecutionError::DivisionByZero(_) | ExecutionError::RemainderByZero(_) => {
                "there is a division by zero".into()
            }
            ExecutionError::Overflow(..) => "a number is too large".into(),
            ExecutionError::UnsupportedBinaryOperator(..) => {
                "arithmetic is done on values of different types".into()
            }
            _ => "a value has the wrong type".into(),
        }
    }
}

struct Walk<'a> {
    compiler: &'a mut Compiler,
    places: &'a SourceInfo,
    /// The variables of the loops around the node at hand.
    locals: Vec<String>,
    read: Vec<&'static str>,
    steps: u64,
}

impl Walk<'_> {
    fn visit(&mut self, node: &mut IdedExpr, depth: u16) -> Result<(), Refused> {
        let at = self.places.offset_for(node.id).map_or(0, |(start, _)| start as usize);
        let refused = |cause| Refused { at, cause };
        if depth > MOST_DEPTH {
            return Err(refused(format!("it is nested more than {MOST_DEPTH} deep")));
        }
        self.steps += 1;
        let locals = self.locals.len();
        let children: Vec<&mut IdedExpr> = match &mut node.expr {
            Expr::Literal(_) => Vec::new(),
            Expr::Ident(name) => return self.check_variable(name).map_err(refused),
            Expr::Select(select) => vec![&mut select.operand],
            Expr::List(list) => list.elements.iter_mut().collect(),
            Expr::Map(map) => {
                let entries = map.entries.iter_mut().filter_map(|entry| match &mut entry.expr {
                    EntryExpr::MapEntry(entry) => Some([&mut entry.key, &mut entry.value]),
                    EntryExpr::StructField(_) => None,
                });
                entries.flatten().collect()
            }
            Expr::Call(call) => {
                self.make_strict(call).map_err(refused)?;
                call.target.as_deref_mut().into_iter().chain(&mut call.args).collect()
            }
            Expr::Comprehension(fold) => {
                self.visit(&mut fold.iter_range, depth + 1)?;
                self.locals.extend([fold.iter_var.clone(), fold.accu_var.clone()]);
                vec![&mut fold.accu_init, &mut fold.loop_cond, &mut fold.loop_step, &mut fold.result]
            }
            Expr::Struct(_) | Expr::Unspecified => return Err(refused("it cannot make a message".into())),
        };
        children.into_iter().try_for_each(|child| self.visit(child, depth + 1))?;
        self.locals.truncate(locals);
        Ok(())
    }

    fn check_variable(&mut self, name: &str) -> Result<(), String> {
        if self.locals.iter().any(|local| local == name) || TYPE_NAMES.contains(&name) {
            return Ok(());
        }
        let unknown = || format!("`{name}` is not known; a rule sees {}", VARIABLES.join(", "));
        self.read.push(VARIABLES.into_iter().find(|known| *known == name).ok_or_else(unknown)?);
        Ok(())
    }

    fn make_strict(&mut self, call: &mut CallExpr) -> Result<(), String> {
        let (name, env) = (call.func_name.as_str(), &self.compiler.env);
        let tests_for_null = [EQUALS, NOT_EQUALS].contains(&name)
            && call.args.iter().any(|it| it.expr == Expr::Literal(LiteralValue::Null));
        if name == MATCHES {
            self.compile_pattern(call)?;
        } else if tests_for_null
            || name != DOUBLE && COMPARISONS.iter().all(|(comparison, _)| *comparison != name)
        {
            let is_known = !name.starts_with(char::is_alphabetic) || env.function(name).is_some();
            return if is_known { Ok(()) } else { Err(format!("there is no function `{name}`")) };
        }
        call.func_name.insert_str(0, STRICT);
        Ok(())
    }

    fn compile_pattern(&mut self, call: &mut CallExpr) -> Result<(), String> {
        call.args.splice(..0, call.target.take().map(|target| *target));
        let [_, IdedExpr { expr: pattern, .. }] = &mut call.args[..] else {
            return Err("`matches` takes a text and a pattern".into());
        };
        let Expr::Literal(LiteralValue::String(source)) = pattern else {
            return Err("the pattern of `matches` must be written out in the rule".into());
        };
        let compiled = RegexBuilder::new(source.inner()).size_limit(PATTERN_BYTES).build();
        let last_line = |error: regex::Error| error.to_string().lines().last().unwrap_or_default().to_owned();
        let patterns = &mut self.compiler.patterns;
        *pattern = Expr::Literal(LiteralValue::Int((patterns.len() as i64).into()));
        patterns
            .push(compiled.map_err(|error| format!("its pattern cannot be read ({})", last_line(error)))?);
        Ok(())
    }
}
