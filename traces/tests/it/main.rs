//! Tests of the readers, the inspection and the import, on small files written or recorded here.

mod csv;
mod frames;
mod fuzz;
mod import;
mod inferred;
mod inspect;
mod kineto;
mod recorded;
mod sqlite;
mod support;
