//! Black-box tests of the interlog binary.
