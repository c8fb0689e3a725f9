//! Questions: reading a payload into fields, and checking an answer against them.

mod model;

pub use model::{Choice, ElicitationKind, Field, FieldFormat, FieldType, Form};
