//! The command line, as users and their scripts meet it.

mod analysis;
mod book;
mod book_loop;
mod certificates;
mod cluster;
mod collections;
mod counts;
mod crashes;
mod damage;
mod disk;
mod doubts;
mod engines;
mod false_answers;
mod fixtures;
mod flags;
mod honest_books;
mod inputs;
mod inspect;
#[cfg(target_os = "linux")]
mod kill;
mod limits;
mod magazine;
mod no_weights;
mod outputs;
mod parts;
mod polyglot;
mod problems;
mod protocols;
mod publishing;
mod questions;
mod records;
mod results;
mod solve;
mod splits;
mod support;
mod two_steps;
