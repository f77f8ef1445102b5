//! The command line, as users and their scripts meet it.

mod analysis;
mod book;
mod book_loop;
mod cluster;
mod counts;
mod crashes;
mod damage;
mod disk;
mod engines;
mod fixtures;
mod inputs;
mod inspect;
mod limits;
mod problems;
mod records;
mod solve;
mod splits;
mod support;
