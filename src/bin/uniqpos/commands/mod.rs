//! A file or a folder for each command: its flags, its call of the library, and what it prints.

pub mod analyse;
pub mod book;
pub mod build;
pub mod census;
pub mod check;
pub mod cluster;
pub mod diff;
pub mod export;
pub mod lookup;
pub mod overnight;
pub mod perft;
pub mod recount;
pub mod report;
pub mod solve;
pub mod stats;
pub mod status;
pub mod suite;
pub mod uci;
pub mod verify;
