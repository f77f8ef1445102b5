//! What stands in for Parquet when it is left out. No value of these types can exist.

use base::error::{Error, Result};
use base::message::Message;
use chess::{Castling, Visit, Weighted};

use crate::columns::Field;
use crate::input::Rereadable;

pub enum Schema {}
pub enum RowGroup {}
pub enum FileWriter {}

fn absent() -> Error {
    Error::input("Parquet needs the `parquet` feature of the uniqpos crate")
}

pub fn read(_: &Rereadable, _: Castling, _: u64, _: &dyn Fn(Message), _: Visit) -> Result<()> {
    Err(absent())
}

impl Schema {
    pub fn new(_: Vec<Field>) -> Result<Schema> {
        Err(absent())
    }

    pub fn encode(&self, _: &[Weighted]) -> Result<RowGroup> {
        match *self {}
    }
}

impl FileWriter {
    pub fn new(schema: &Schema) -> Result<FileWriter> {
        match *schema {}
    }

    pub fn append(&mut self, group: RowGroup, _: u64) -> Result<Vec<u8>> {
        match group {}
    }

    pub fn finish(self) -> Result<Vec<u8>> {
        match self {}
    }
}
