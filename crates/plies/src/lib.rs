//! The main job: making plies, counting from them, checking them and asking questions of them.

pub mod cost;
pub mod enumerate;
pub mod perft;
pub mod query;
pub mod verify;
