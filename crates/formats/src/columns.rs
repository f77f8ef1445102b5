//! The columns of a table of positions, in Parquet or in Arrow.

use std::str::FromStr;

use base::error::{Error, Result};
use base::message::excerpt;
use chess::{Color, Role};

const MEN: [&str; 6] = ["pawns", "knights", "bishops", "rooks", "queens", "king"];

/// What a table says of each position. It parses from its name in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Column {
    /// The FEN, with the clocks `0 1`.
    Fen,
    /// The weight.
    Weight,
    /// Twelve bitboards, `white_pawns` to `black_king`, with a1 as bit 0.
    Board,
    /// Whether White is to move.
    Turn,
}

impl FromStr for Column {
    type Err = Error;

    fn from_str(name: &str) -> Result<Column> {
        Ok(match name.trim().to_lowercase().as_str() {
            "fen" => Column::Fen,
            "weight" => Column::Weight,
            "board" => Column::Board,
            "turn" => Column::Turn,
            _ => {
                let name = excerpt(name);
                let cause =
                    format!("\"{name}\" is no column; there are fen, weight, board and turn");
                return Err(Error::input(cause));
            }
        })
    }
}

/// One value of a row. A weight has the narrowest type that holds all those of its ply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Fen,
    IntegerWeight,
    /// Of 38 digits.
    DecimalWeight,
    TextWeight,
    Men(Color, Role),
    Turn,
}

impl Field {
    pub fn all_of(columns: &[Column], max_weight: u128) -> Result<Vec<Field>> {
        let mut fields = Vec::new();
        for (place, column) in columns.iter().enumerate() {
            if columns[..place].contains(column) {
                return Err(Error::input("a column is named twice"));
            }
            match column {
                Column::Fen => fields.push(Field::Fen),
                Column::Weight if i64::try_from(max_weight).is_ok() => {
                    fields.push(Field::IntegerWeight)
                }
                Column::Weight if max_weight < 10u128.pow(38) => fields.push(Field::DecimalWeight),
                Column::Weight => fields.push(Field::TextWeight),
                Column::Turn => fields.push(Field::Turn),
                Column::Board => {
                    for color in Color::BOTH {
                        fields.extend(Role::ALL.map(|role| Field::Men(color, role)));
                    }
                }
            }
        }
        Ok(fields)
    }

    pub fn name(self) -> String {
        match self {
            Field::Fen => "fen".into(),
            Field::IntegerWeight | Field::DecimalWeight | Field::TextWeight => "weight".into(),
            Field::Men(color, role) => format!("{color}_{}", MEN[role as usize]).to_lowercase(),
            Field::Turn => "turn".into(),
        }
    }
}
