//! A ply as a stream of Arrow's C interface. A thread scans it, and stays one batch ahead of the reader.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread::{self, ThreadId};
use std::time::Duration;

use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{
    ArrayRef, BooleanArray, Decimal128Array, Int64Array, RecordBatch, RecordBatchIterator,
    StringArray, UInt64Array,
};
use arrow_schema::{ArrowError, Schema, SchemaRef};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use uniqpos::{Color, Condition, Error, ErrorKind, Field, Options, Position, Store};

/// A batch of this size stays in a processor's cache, and fits the least memory cap.
const BATCH_ROWS: usize = 1 << 13;
const POLL: Duration = Duration::from_millis(50);

type Batch = Result<RecordBatch, ArrowError>;
type Row = (Position, u128);

fn column(field: Field, rows: &[Row]) -> ArrayRef {
    let positions = rows.iter().map(|(position, _)| position);
    let weights = rows.iter().map(|&(_, weight)| weight);
    match field {
        Field::Fen => Arc::new(StringArray::from_iter_values(positions.map(Position::to_string))),
        Field::Turn => Arc::new(BooleanArray::from(Vec::from_iter(
            positions.map(|it| it.turn() == Color::White),
        ))),
        Field::Men(color, role) => {
            Arc::new(UInt64Array::from(Vec::from_iter(positions.map(|it| it.men(color, role)))))
        }
        Field::IntegerWeight => {
            Arc::new(Int64Array::from(Vec::from_iter(weights.map(|it| it as i64))))
        }
        Field::DecimalWeight => {
            let decimals = Decimal128Array::from_iter_values(weights.map(|it| it as i128));
            Arc::new(decimals.with_data_type(arrow_schema::DataType::Decimal128(38, 0)))
        }
        Field::TextWeight => {
            Arc::new(StringArray::from_iter_values(weights.map(|it| it.to_string())))
        }
    }
}

pub struct PlyStream {
    pub store: Store,
    pub ply: u32,
    pub conditions: Vec<Condition>,
    pub fields: Vec<Field>,
    pub options: Options,
}

impl PlyStream {
    fn schema(&self) -> SchemaRef {
        let declare = |&field: &Field| {
            arrow_schema::Field::new(field.name(), column(field, &[]).data_type().clone(), false)
        };
        Arc::new(Schema::new(Vec::from_iter(self.fields.iter().map(declare))))
    }

    pub fn into_capsule(self, py: Python) -> PyResult<Bound<PyCapsule>> {
        let schema = self.schema();
        let (sender, batches) = mpsc::sync_channel(1);
        let stop = Arc::default();
        let reader = Reader {
            unstarted: Some((self, sender)),
            batches,
            stop,
            caller: thread::current().id(),
        };
        let stream = FFI_ArrowArrayStream::new(Box::new(RecordBatchIterator::new(reader, schema)));
        PyCapsule::new_with_value(py, stream, c"arrow_array_stream")
    }

    fn scan(&self, batches: &SyncSender<Batch>) -> uniqpos::Result<()> {
        let schema = self.schema();
        let send = |rows: &mut Vec<Row>| {
            let columns = self.fields.iter().map(|&field| column(field, rows)).collect();
            rows.clear();
            let batch = RecordBatch::try_new(Arc::clone(&schema), columns);
            batches.send(batch).map_err(|_| Error::new(ErrorKind::Stopped, "stopped"))
        };
        let mut rows = Vec::with_capacity(BATCH_ROWS);
        self.store.each_position(
            self.ply,
            &self.conditions,
            &self.options,
            |&position, weight| {
                rows.push((position, weight));
                if rows.len() == BATCH_ROWS { send(&mut rows) } else { Ok(()) }
            },
        )?;
        if rows.is_empty() { Ok(()) } else { send(&mut rows) }
    }
}

struct Reader {
    unstarted: Option<(PlyStream, SyncSender<Batch>)>,
    batches: Receiver<Batch>,
    stop: Arc<AtomicBool>,
    /// Only this thread is sure to get the GIL, and only there can a Ctrl-C be waiting.
    caller: ThreadId,
}

impl Reader {
    fn is_interrupted(&self) -> bool {
        let is_interrupted = thread::current().id() == self.caller
            && Python::attach(|py| py.check_signals().is_err());
        if is_interrupted {
            // SAFETY: any thread may call it. It has Python raise the exception that we have taken.
            unsafe { pyo3::ffi::PyErr_SetInterrupt() };
        }
        is_interrupted
    }
}

impl Iterator for Reader {
    type Item = Batch;

    fn next(&mut self) -> Option<Batch> {
        if let Some((mut stream, sender)) = self.unstarted.take() {
            stream.options = stream.options.stop_when(Arc::clone(&self.stop));
            let started = thread::Builder::new().spawn(move || {
                if let Err(error) = stream.scan(&sender) {
                    // A reader that has left wants no error.
                    let _ = sender.send(Err(ArrowError::ExternalError(error.into())));
                }
            });
            if let Err(cause) = started {
                return Some(Err(cause.into()));
            }
        }
        while !self.is_interrupted() {
            match self.batches.recv_timeout(POLL) {
                Err(RecvTimeoutError::Timeout) => {}
                batch => return batch.ok(),
            }
        }
        Some(Err(ArrowError::ExternalError("interrupted".into())))
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        self.stop.store(true, Relaxed);
    }
}
