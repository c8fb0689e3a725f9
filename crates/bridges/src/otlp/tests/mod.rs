//! The parts that need no network. `tests/peers/otlp` runs the whole against an independent receiver.

mod assembling;
mod failures;
mod settings;
