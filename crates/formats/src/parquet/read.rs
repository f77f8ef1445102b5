//! Reads positions and weights from any tool's Parquet.

use std::sync::Arc;

use base::error::{Error, Result};
use base::message::{Message, Remedy};
use chess::{Castling, Visit, Weighted, fen};
use parquet::basic::{ConvertedType, Type as PhysicalType};
use parquet::errors::ParquetError;
use parquet::file::metadata::ParquetMetaDataReader;
use parquet::file::reader::RowGroupReader;
use parquet::record::Field;
use parquet::schema::types::Type;

use super::brotli::AnyRowGroup;
use super::pages::BoundedFile;
use crate::input::Rereadable;
use crate::table::{Cell, FEN_NAMES, parse_count, plain_name};
use crate::weights::{WEIGHT_NAMES, doubtful_weight, may_be_weight};

/// Up to here, a `DOUBLE` holds every whole number.
const MAX_EXACT_DOUBLE: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

/// A page may take `page_bytes`, packed and unpacked together.
pub fn read(
    file: &Rereadable,
    castling: Castling,
    page_bytes: u64,
    warn: &dyn Fn(Message),
    visit: Visit,
) -> Result<()> {
    let name = file.name.display();
    let bad = |cause: Message| Error::input(cause.after(&name));
    let failed = |cause: ParquetError| match &cause {
        ParquetError::External(inner) if inner.is::<super::pages::TooLarge>() => {
            bad(inner.to_string().into()).with(Remedy::MoreMemory)
        }
        _ => bad(cause.to_string().into()).caused_by(cause),
    };
    let opened = std::fs::File::open(&file.path);
    let opened = opened.map_err(|cause| Error::reading_input(&file.name, cause))?;
    let file = Arc::new(BoundedFile::new(opened, page_bytes));
    let metadata = ParquetMetaDataReader::new().parse_and_finish(&*file).map_err(failed)?;
    let schema = metadata.file_metadata().schema();
    let columns = choose_columns(schema).map_err(|cause| bad(cause.into()))?;
    let is_weight = |column: &Arc<Type>| WEIGHT_NAMES.contains(&&*plain_name(column.name()));
    let has_weights = columns.iter().any(is_weight);
    let projection = Type::group_type_builder(schema.name()).with_fields(columns).build();
    let projection = projection.map_err(failed)?;
    let with_file = |metadata| AnyRowGroup { file: Arc::clone(&file), metadata };
    let groups: Vec<AnyRowGroup> = metadata.row_groups().iter().map(with_file).collect();
    let rows = groups.iter().flat_map(|group| match group.get_row_iter(Some(projection.clone())) {
        Ok(rows) => Box::new(rows)
            as Box<dyn Iterator<Item = parquet::errors::Result<parquet::record::Row>>>,
        Err(cause) => Box::new([Err(cause)].into_iter()),
    });
    for (number, row) in (1u64..).zip(rows) {
        let row = row.map_err(failed)?;
        let in_row = |cause: Message| cause.after(format_args!("row {number}"));
        let mut fields = row.get_column_iter().map(|(_, field)| field);
        let text = match fields.next() {
            Some(Field::Str(text)) => Some(text.as_str()),
            Some(Field::Bytes(bytes)) => bytes.as_utf8().ok(),
            _ => None,
        };
        let text = text.ok_or_else(|| bad(in_row("its FEN is no text".into())))?;
        let parsed = fen::parse_alone(text, castling).map_err(|cause| bad(in_row(cause.into())))?;
        for warning in parsed.warnings {
            warn(in_row(warning).after(&name));
        }
        let mut doubtful = row.get_column_iter().skip(1).filter(|_| !has_weights);
        if let Some((column, _)) = doubtful.find(|(_, field)| whole_number(field).is_some()) {
            return Err(bad(doubtful_weight(&format!("the column {column:?}")).into()));
        }
        let weight = fields.next().filter(|_| has_weights).map_or(Some(1), whole_number);
        let weight = weight.filter(|&weight| weight > 0);
        let weight =
            weight.ok_or_else(|| bad(in_row("its weight is not a whole number above 0".into())))?;
        visit(&[Weighted { position: parsed.position, weight }])?;
    }
    Ok(())
}

/// The column of FENs, and then that of weights, or else all that may hold weights.
fn choose_columns(schema: &Type) -> Result<Vec<Arc<Type>>, String> {
    let fields = schema.get_fields();
    let called = |names: &[&str]| -> Vec<Arc<Type>> {
        let with_name = |name| fields.iter().filter(move |it| plain_name(it.name()) == name);
        names.iter().copied().flat_map(with_name).cloned().collect()
    };
    let mut chosen = vec![called(FEN_NAMES).into_iter().next().ok_or("it has no column `fen`")?];
    match &called(WEIGHT_NAMES)[..] {
        [] => chosen.extend(fields.iter().filter(|column| may_hold_weights(column)).cloned()),
        [weights] => chosen.push(Arc::clone(weights)),
        [one, other, ..] => {
            return Err(format!(
                "the weight is given twice, by {:?} and {:?}",
                one.name(),
                other.name()
            ));
        }
    }
    match chosen.iter().find(|column| !is_plain(column)) {
        Some(column) => Err(format!("the column {:?} has an odd type", column.name())),
        None => Ok(chosen),
    }
}

/// Whether a column holds numbers, under a name that does not explain them.
fn may_hold_weights(column: &Type) -> bool {
    use PhysicalType::{DOUBLE, FLOAT, INT32, INT64};
    let cell = Cell { name: Some(plain_name(column.name()).into()), text: "1" };
    column.is_primitive()
        && (matches!(column.get_physical_type(), INT32 | INT64 | FLOAT | DOUBLE)
            || column.get_basic_info().converted_type() == ConvertedType::DECIMAL)
        && may_be_weight(&cell)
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
        Field::Bytes(ref bytes) => parse_count(bytes.as_utf8().ok()?).ok(),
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
