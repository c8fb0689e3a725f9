//! Comparisons that fail where CEL's own would guess. To CEL, `"5000" == 5000` is false, which would let the call
//! fall through to a laxer rule.

use std::cmp::Ordering;

use cel::common::ast::operators::{EQUALS, GREATER, GREATER_EQUALS, IN, LESS, LESS_EQUALS, NOT_EQUALS};
use cel::common::types::{
    CelBool, CelDouble, CelInt, CelList, CelMap, CelString, CelUInt, DYN_TYPE, Kind, Type,
};
use cel::common::value::{CowVal, Val};
use cel::{DeclarationError, Env, ExecutionError};
use regex::Regex;

use crate::model::json::number::Number;

/// Starts the names of the functions here. No condition can spell it.
pub(super) const STRICT: &str = "@strict";

pub(super) const MATCHES: &str = "matches";
pub(super) const DOUBLE: &str = "double";

pub(super) const ROUNDED: &str = "a number has more digits than can be compared exactly";

type Outcome<T = bool> = Result<T, String>;
type Test = for<'v> fn(&(dyn Val + 'v), &(dyn Val + 'v)) -> Outcome;

pub(super) const COMPARISONS: [(&str, Test); 7] = [
    (EQUALS, equal),
    (NOT_EQUALS, |a, b| Ok(!equal(a, b)?)),
    (LESS, |a, b| Ok(order(a, b)?.is_lt())),
    (LESS_EQUALS, |a, b| Ok(order(a, b)?.is_le())),
    (GREATER, |a, b| Ok(order(a, b)?.is_gt())),
    (GREATER_EQUALS, |a, b| Ok(order(a, b)?.is_ge())),
    (IN, is_in),
];

/// Stands for a number that CEL would round. Only a rule that uses it fails.
#[derive(Debug)]
pub(super) struct Inexact;

impl Inexact {
    pub const NAME: &str = "inexact number";
}

impl Val for Inexact {
    fn get_type(&self) -> &Type {
        Self::cel_type()
    }

    fn cel_type() -> &'static Type {
        static TYPE: Type = Type::new_unspecified_type(Inexact::NAME);
        &TYPE
    }

    fn clone_as_boxed<'v>(&self) -> Box<dyn Val + 'v> {
        Box::new(Self)
    }
}

/// `matches` takes the index of one of `patterns`, which are compiled once.
pub(super) fn declare(env: &mut Env, patterns: Vec<Regex>) -> Result<(), DeclarationError> {
    COMPARISONS.into_iter().try_for_each(|(name, test)| declare_test(env, name, test))?;
    let double = format!("{STRICT}{DOUBLE}");
    env.add_overload_with(&double, &double, vec![DYN_TYPE], |args| {
        let converted = args.first().map_or(Err(String::new()), |value| to_double(value.as_ref()));
        Ok(CowVal::owned(CelDouble::from(
            converted.map_err(|cause| ExecutionError::function_error(STRICT, cause))?,
        )))
    })?;
    declare_test(env, MATCHES, move |text, index| {
        let pattern = index.downcast_ref::<CelInt>().and_then(|index| patterns.get(*index.inner() as usize));
        let found = text.downcast_ref::<CelString>().zip(pattern).map(|(text, it)| it.is_match(text.inner()));
        found.ok_or_else(|| format!("a pattern is tried on {}", described(text)))
    })
}

fn declare_test(
    env: &mut Env,
    name: &str,
    test: impl for<'v> Fn(&(dyn Val + 'v), &(dyn Val + 'v)) -> Outcome
    + Send
    + Sync
    + std::panic::UnwindSafe
    + std::panic::RefUnwindSafe
    + 'static,
) -> Result<(), DeclarationError> {
    let name = format!("{STRICT}{name}");
    env.add_overload_with(&name, &name, vec![DYN_TYPE, DYN_TYPE], move |args| {
        let [a, b] = &args[..] else { return Err(ExecutionError::invalid_argument_count(2, args.len())) };
        let holds =
            test(a.as_ref(), b.as_ref()).map_err(|cause| ExecutionError::function_error(STRICT, cause))?;
        Ok(CowVal::Borrowed(if holds { &CelBool::TRUE } else { &CelBool::FALSE }))
    })
}

/// The double that reads back as this very number, if there is one.
pub(super) fn exact_double(text: &str) -> Option<f64> {
    text.parse().ok().filter(|double: &f64| {
        Number::parse(&format!("{double:e}")).is_some_and(|it| Some(it) == Number::parse(text))
    })
}

fn to_double(value: &dyn Val) -> Outcome<f64> {
    let exact = match (as_whole(value), value.downcast_ref::<CelString>(), value.downcast_ref::<CelDouble>())
    {
        (Some(whole), ..) => (!is_too_long(whole)).then_some(whole as f64),
        (_, Some(text), _) if Number::parse(text.inner()).is_some() => exact_double(text.inner()),
        (.., Some(double)) => Some(*double.inner()),
        _ if value.get_type().name() == Inexact::NAME => None,
        _ => return Err(format!("`double` is given {} that is no number", described(value))),
    };
    exact.ok_or_else(|| ROUNDED.to_owned())
}

fn as_whole(value: &dyn Val) -> Option<i128> {
    let signed = value.downcast_ref::<CelInt>().map(|it| (*it.inner()).into());
    signed.or_else(|| value.downcast_ref::<CelUInt>().map(|it| (*it.inner()).into()))
}

/// Every whole number up to 2^53 is a double too.
const fn is_too_long(whole: i128) -> bool {
    whole.unsigned_abs() > 1 << 53
}

fn order<'v>(a: &(dyn Val + 'v), b: &(dyn Val + 'v)) -> Outcome<Ordering> {
    let would_round = |whole, other: &dyn Val| {
        other.get_type().kind() == Kind::Double && as_whole(whole).is_some_and(is_too_long)
    };
    if would_round(a, b) || would_round(b, a) {
        return Err(ROUNDED.to_owned());
    }
    a.as_comparer().and_then(|it| it.compare(b).ok()).ok_or_else(|| mismatch(a, b))
}

fn equal<'v>(a: &(dyn Val + 'v), b: &(dyn Val + 'v)) -> Outcome {
    if let Some((a, b)) = a.downcast_ref::<CelList>().zip(b.downcast_ref::<CelList>()) {
        let mut pairs = a.inner().iter().zip(b.inner());
        return pairs
            .try_fold(a.inner().len() == b.inner().len(), |all, (a, b)| Ok(all && equal(&**a, &**b)?));
    }
    if let Some((a, b)) = a.downcast_ref::<CelMap>().zip(b.downcast_ref::<CelMap>()) {
        let mut pairs =
            a.inner().iter().map(|(key, a)| b.inner().get(key).map_or(Ok(false), |b| equal(&**a, &**b)));
        return pairs.try_fold(a.inner().len() == b.inner().len(), |all, same| Ok(same? && all));
    }
    match (a.get_type().kind(), b.get_type().kind()) {
        (Kind::Int | Kind::UInt | Kind::Double | Kind::Unspecified, _) => Ok(order(a, b)?.is_eq()),
        (kind @ (Kind::String | Kind::Bytes | Kind::Boolean | Kind::NullType | Kind::Type), other)
            if kind == other =>
        {
            Ok(a.equals(b))
        }
        _ => Err(mismatch(a, b)),
    }
}

/// As `||` of equalities: one that holds outweighs any that fail.
fn is_in<'v>(item: &(dyn Val + 'v), container: &(dyn Val + 'v)) -> Outcome {
    let items = container.downcast_ref::<CelList>().map(|list| list.inner().iter().map(|it| &**it));
    let keys = container.downcast_ref::<CelMap>().map(|map| map.inner().keys().map(|key| key.inner()));
    let mut outcome = match items.is_some() || keys.is_some() {
        true => Ok(false),
        false => Err(format!("`in` looks into {}", described(container))),
    };
    for other in items.into_iter().flatten().chain(keys.into_iter().flatten()) {
        match equal(item, other) {
            Ok(true) => return Ok(true),
            Err(cause) if other.get_type().kind() != Kind::NullType => outcome = Err(cause),
            _ => {}
        }
    }
    outcome
}

fn mismatch(a: &dyn Val, b: &dyn Val) -> String {
    if [a, b].iter().any(|it| it.get_type().name() == Inexact::NAME) {
        return ROUNDED.to_owned();
    }
    format!("{} is compared with {}", described(a), described(b))
}

fn described(value: &dyn Val) -> &'static str {
    match value.get_type().kind() {
        Kind::Int | Kind::UInt | Kind::Double | Kind::Unspecified => "a number",
        Kind::String => "a string",
        Kind::Boolean => "a boolean",
        Kind::List => "a list",
        Kind::Map => "an object",
        Kind::NullType => "null",
        _ => "a value of another type",
    }
}
