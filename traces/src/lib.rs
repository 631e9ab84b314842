//! Reads CUDA profiler files and turns them into smsched scenarios.
