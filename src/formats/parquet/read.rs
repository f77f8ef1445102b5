//! Reads positions and weights from any tool's Parquet.

use std::sync::Arc;

use parquet::basic::ConvertedType;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::schema::types::Type;

use crate::chess::{Castling, Visit, Weighted, fen};
use crate::error::{Error, Result};
use crate::formats::input::Rereadable;
use crate::formats::table::{FEN_NAMES, WEIGHT_NAMES, parse_count, plain_name};
use crate::message::Message;

/// Up to here, a `DOUBLE` holds every whole number.
const MAX_EXACT_DOUBLE: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

pub fn read(
    file: &Rereadable,
    castling: Castling,
    warn: &dyn Fn(Message),
    visit: Visit,
) -> Result<()> {
    let name = file.name.display();
    let bad = |cause: Message| Error::input(cause.after(&name));
    let failed =
        |cause: parquet::errors::ParquetError| bad(cause.to_string().into()).caused_by(cause);
    let opened = std::fs::File::open(&file.path);
    let opened = opened.map_err(|cause| Error::reading_input(&file.name, cause))?;
    let reader = SerializedFileReader::new(opened).map_err(failed)?;

    let schema = reader.metadata().file_metadata().schema();
    let columns = choose_columns(schema).map_err(|cause| bad(cause.into()))?;
    if columns.len() == 1 && schema.get_fields().len() > 1 {
        let names: Vec<&str> = schema.get_fields().iter().map(|column| column.name()).collect();
        let cause = format!("none of the columns {names:?} is called weight, so every weight is 1");
        warn(Message::from(cause).after(&name));
    }
    let projection = Type::group_type_builder(schema.name()).with_fields(columns).build();
    let rows = reader.get_row_iter(Some(projection.map_err(failed)?)).map_err(failed)?;

    for (number, row) in (1u64..).zip(rows) {
        let row = row.map_err(failed)?;
        let in_row = |cause: Message| cause.after(format_args!("row {number}"));
        let mut fields = row.get_column_iter().map(|(_, field)| field);
        let Some(Field::Str(text)) = fields.next() else {
            return Err(bad(in_row("its FEN is no text".into())));
        };
        let parsed = fen::parse_alone(text, castling).map_err(|cause| bad(in_row(cause.into())))?;
        for warning in parsed.warnings {
            warn(in_row(warning).after(&name));
        }
        let weight = fields.next().map_or(Some(1), whole_number).filter(|&weight| weight > 0);
        let weight =
            weight.ok_or_else(|| bad(in_row("its weight is not a whole number above 0".into())))?;
        visit(&[Weighted { position: parsed.position, weight }])?;
    }
    Ok(())
}

/// The column of FENs, and then that of weights if there is one. No other column is decoded.
fn choose_columns(schema: &Type) -> Result<Vec<Arc<Type>>, String> {
    let mut chosen = Vec::new();
    for names in [FEN_NAMES, WEIGHT_NAMES] {
        let is_called = |name: &str, column: &Type| plain_name(column.name()) == name;
        let fields = schema.get_fields();
        let found = names.iter().find_map(|name| fields.iter().find(|it| is_called(name, it)));
        match found {
            Some(column) if is_plain(column) => chosen.push(Arc::clone(column)),
            Some(column) => return Err(format!("the column {:?} has an odd type", column.name())),
            None if chosen.is_empty() => return Err("it has no column `fen`".into()),
            None => {}
        }
    }
    Ok(chosen)
}

fn is_plain(column: &Type) -> bool {
    column.is_primitive() && column.get_basic_info().converted_type() != ConvertedType::INTERVAL
}

fn whole_number(field: &Field) -> Option<u128> {
    match *field {
        Field::Byte(number) => number.try_into().ok(),
        Field::Short(number) => number.try_into().ok(),
        Field::Int(number) => number.try_into().ok(),
        Field::Long(number) => number.try_into().ok(),
        Field::UByte(number) => Some(number.into()),
        Field::UShort(number) => Some(number.into()),
        Field::UInt(number) => Some(number.into()),
        Field::ULong(number) => Some(number.into()),
        Field::Float(number) if number <= (1 << f32::MANTISSA_DIGITS) as f32 => {
            whole_number(&Field::Double(number.into()))
        }
        Field::Double(number) if number.fract() == 0.0 => {
            (0.0..=MAX_EXACT_DOUBLE).contains(&number).then_some(number as u128)
        }
        Field::Str(ref text) => parse_count(text).ok(),
        Field::Decimal(ref decimal) if decimal.data().first().is_some_and(|&high| high < 0x80) => {
            let push =
                |sum: u128, &byte: &u8| sum.checked_mul(256).map(|sum| sum + u128::from(byte));
            let scaled = decimal.data().iter().try_fold(0, push)?;
            let unit = 10u128.checked_pow(decimal.scale().try_into().ok()?)?;
            scaled.is_multiple_of(unit).then_some(scaled / unit)
        }
        _ => None,
    }
}
