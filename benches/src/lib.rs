//! A load generator for the interlog binary.
