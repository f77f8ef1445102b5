//! Writes Parquet. Row groups are encoded apart from the file that
//! they go into, so that all threads can make them.

use std::sync::Arc;

use base::error::{Error, ErrorKind, Result};
use base::message::Remedy;
use bytes::Bytes;
use chess::{Color, Weighted};
use parquet::basic::{Compression, ZstdLevel};
use parquet::column::writer::{ColumnCloseResult, ColumnWriterImpl};
use parquet::data_type::{
    BoolType, ByteArray, ByteArrayType, DataType, FixedLenByteArrayType, Int64Type,
};
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::{SerializedFileWriter, SerializedPageWriter, TrackedWrite};
use parquet::schema::parser::parse_message_type;
use parquet::schema::types::SchemaDescriptor;

use crate::columns::Field;

/// What the footer keeps in memory for each column of a row group, generously.
const COLUMN_OVERHEAD: u64 = 2048;

fn failed(cause: ParquetError) -> Error {
    Error::new(ErrorKind::Io, format!("cannot encode Parquet: {cause}"))
}

pub struct Schema {
    fields: Vec<Field>,
    columns: SchemaDescriptor,
    properties: Arc<WriterProperties>,
}

/// One column of a row group.
type Chunk = (Bytes, ColumnCloseResult);

pub struct RowGroup(Vec<Chunk>);

impl Schema {
    pub fn new(fields: Vec<Field>) -> Result<Schema> {
        let declare = |field: &Field| {
            let (stored, meant) = match field {
                Field::Fen | Field::TextWeight => ("BYTE_ARRAY", "(STRING)"),
                Field::IntegerWeight => ("INT64", ""),
                Field::DecimalWeight => ("FIXED_LEN_BYTE_ARRAY (16)", "(DECIMAL(38,0))"),
                Field::Men(..) => ("INT64", "(INTEGER(64,false))"),
                Field::Turn => ("BOOLEAN", ""),
            };
            format!("REQUIRED {stored} {} {meant};", field.name())
        };
        let message =
            format!("message position {{ {} }}", String::from_iter(fields.iter().map(declare)));
        let properties = WriterProperties::builder()
            .set_compression(Compression::ZSTD(ZstdLevel::default()))
            .set_dictionary_enabled(false)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true)
            .set_key_value_metadata(Some(vec![KeyValue::new(
                super::VERSION_KEY.into(),
                "1".to_owned(),
            )]));
        let columns =
            SchemaDescriptor::new(Arc::new(parse_message_type(&message).map_err(failed)?));
        Ok(Schema { fields, columns, properties: Arc::new(properties.build()) })
    }

    pub fn encode(&self, part: &[Weighted]) -> Result<RowGroup> {
        let columns = (0..self.fields.len()).map(|column| self.encode_column(column, part));
        columns.collect::<Result<_, _>>().map(RowGroup).map_err(failed)
    }

    fn encode_column(&self, column: usize, part: &[Weighted]) -> Result<Chunk, ParquetError> {
        let text = |text: String| ByteArray::from(text.into_bytes());
        match self.fields[column] {
            Field::Fen => {
                self.write::<ByteArrayType>(column, part, &|it| text(it.position.to_string()))
            }
            Field::TextWeight => {
                self.write::<ByteArrayType>(column, part, &|it| text(it.weight.to_string()))
            }
            Field::IntegerWeight => self.write::<Int64Type>(column, part, &|it| it.weight as i64),
            Field::DecimalWeight => self.write::<FixedLenByteArrayType>(column, part, &|it| {
                it.weight.to_be_bytes().to_vec().into()
            }),
            Field::Men(color, role) => {
                self.write::<Int64Type>(column, part, &|it| it.position.men(color, role) as i64)
            }
            Field::Turn => {
                self.write::<BoolType>(column, part, &|it| it.position.turn == Color::White)
            }
        }
    }

    fn write<T: DataType>(
        &self,
        column: usize,
        part: &[Weighted],
        value: &dyn Fn(&Weighted) -> T::T,
    ) -> Result<Chunk, ParquetError> {
        let mut buffer = TrackedWrite::new(Vec::new());
        let pages = Box::new(SerializedPageWriter::new(&mut buffer));
        let properties = Arc::clone(&self.properties);
        let mut writer = ColumnWriterImpl::<T>::new(self.columns.column(column), properties, pages);
        for batch in part.chunks(1024) {
            writer.write_batch(&Vec::from_iter(batch.iter().map(value)), None, None)?;
        }
        let closed = writer.close()?;
        Ok((buffer.into_inner()?.into(), closed))
    }
}

/// Lays out one file, and hands back its bytes as they become final.
pub struct FileWriter(SerializedFileWriter<Vec<u8>>);

impl FileWriter {
    pub fn new(schema: &Schema) -> Result<FileWriter> {
        let writer = SerializedFileWriter::new(
            Vec::new(),
            schema.columns.root_schema_ptr(),
            Arc::clone(&schema.properties),
        );
        writer.map(FileWriter).map_err(failed)
    }

    pub fn append(&mut self, group: RowGroup, memory: u64) -> Result<Vec<u8>> {
        if self.0.flushed_row_groups().len() as u64
            >= (memory / 4 / COLUMN_OVERHEAD / group.0.len() as u64).min(i16::MAX as u64)
        {
            return Err(Error::input(
                "that is too much for one Parquet file within the memory cap",
            )
            .with(Remedy::SplitExport));
        }
        let mut writer = self.0.next_row_group().map_err(failed)?;
        group
            .0
            .into_iter()
            .try_for_each(|(bytes, closed)| writer.append_column(&bytes, closed))
            .map_err(failed)?;
        writer.close().map_err(failed)?;
        Ok(std::mem::take(self.0.inner_mut()))
    }

    pub fn finish(self) -> Result<Vec<u8>> {
        self.0.into_inner().map_err(failed)
    }
}
