//! Charts and pages of smsched results.
//!
//! Each chart is a function that returns the bytes of a PNG. Nothing here touches a file or needs a
//! system font: DejaVu Sans is embedded, under the notice in `LICENSE-DejaVu`.
#![allow(dead_code, unused_imports)] // Until every chart is in.

mod figure;
mod markdown;
mod palette;
