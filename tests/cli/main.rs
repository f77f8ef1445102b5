//! The command line, as users and their scripts meet it.

mod book;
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
mod solve;
mod support;
