//! Reads columns that are packed with Brotli. The Parquet crate's own support would link the
//! encoder too, which takes a megabyte of the memory cap and is never used.

use std::io::Read;
use std::sync::Arc;

use parquet::basic::Compression;
use parquet::bloom_filter::Sbbf;
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::Result;
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::reader::RowGroupReader;
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::record::reader::RowIter;
use parquet::schema::types::Type;

use super::pages::BoundedFile;

pub struct AnyRowGroup<'a> {
    pub file: Arc<BoundedFile>,
    pub metadata: &'a RowGroupMetaData,
}

impl RowGroupReader for AnyRowGroup<'_> {
    fn metadata(&self) -> &RowGroupMetaData {
        self.metadata
    }

    fn num_columns(&self) -> usize {
        self.metadata.num_columns()
    }

    fn get_column_page_reader(&self, index: usize) -> Result<Box<dyn PageReader>> {
        let column = self.metadata.column(index);
        let rows = self.metadata.num_rows().try_into()?;
        let pages = |column| SerializedPageReader::new(Arc::clone(&self.file), column, rows, None);
        if !matches!(column.compression(), Compression::BROTLI(_)) {
            return Ok(Box::new(pages(column)?));
        }
        let as_it_is =
            column.clone().into_builder().set_compression(Compression::UNCOMPRESSED).build()?;
        Ok(Box::new(BrotliPages { packed: pages(&as_it_is)?, file: Arc::clone(&self.file) }))
    }

    fn get_column_bloom_filter(&self, _: usize) -> Option<&Sbbf> {
        None
    }

    fn get_row_iter(&self, projection: Option<Type>) -> Result<RowIter<'_>> {
        RowIter::from_row_group(projection, self)
    }
}

struct BrotliPages {
    packed: SerializedPageReader<BoundedFile>,
    file: Arc<BoundedFile>,
}

impl PageReader for BrotliPages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let Some(mut page) = self.packed.get_next_page()? else { return Ok(None) };
        // The levels at the start of a page of version 2 are never packed.
        let (bytes, levels) = match &mut page {
            Page::DataPageV2 { is_compressed: false, .. } => return Ok(Some(page)),
            Page::DataPageV2 { buf, def_levels_byte_len, rep_levels_byte_len, .. } => {
                (buf, *def_levels_byte_len as usize + *rep_levels_byte_len as usize)
            }
            Page::DataPage { buf, .. } | Page::DictionaryPage { buf, .. } => (buf, 0),
        };
        if let Some((levels, packed @ [_, ..])) = bytes.split_at_checked(levels) {
            let mut plain = levels.to_vec();
            let decoder = brotli_decompressor::Decompressor::new(packed, 1 << 12);
            decoder.take(self.file.page_bytes + 1).read_to_end(&mut plain)?;
            self.file.allow(plain.len() as u64)?;
            *bytes = plain.into();
        }
        Ok(Some(page))
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.packed.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.packed.skip_next_page()
    }
}

impl Iterator for BrotliPages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Result<Page>> {
        self.get_next_page().transpose()
    }
}
