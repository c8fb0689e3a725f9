//! What Interlog aims for, as a ratio to another system's figure.

/// Those that store the events. The best of them counts.
const PEERS: &[&str] = &["valkey", "postgres"];

/// A workload, the systems to compare with, and the ratio: at least this for a rate, and at most this for a time.
pub const AIMS: [(&str, &[&str], f64); 8] = [
    ("single", PEERS, 1.05),
    ("concurrent", PEERS, 0.8),
    ("concurrent", &["tonic"], 0.85),
    ("batch", PEERS, 1.1),
    ("pipelined", PEERS, 1.5),
    ("pipelined-singly", PEERS, 1.0),
    ("watch-p50", PEERS, 1.3),
    ("tail", PEERS, 1.0),
];
