//! Finds the cheapest change that makes a CUDA scenario meet its deadlines.
