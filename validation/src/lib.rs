//! Holds the smsched model to recordings from real GPUs.
