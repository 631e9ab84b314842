//! Runs smsched scenarios on an NVIDIA GPU, and calibrates device profiles.
