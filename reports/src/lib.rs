//! Charts and pages of smsched results.
