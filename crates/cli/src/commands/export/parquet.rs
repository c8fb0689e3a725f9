//! The table as Parquet, one row group in memory at a time.

use std::io::Write;
use std::sync::Arc;

use anyhow::Context;
use parquet::basic::Compression;
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, Int64Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::parser::parse_message_type;

use super::columns::{COLUMNS, Column};
use super::table::{Record, TableWriter};

const GROUP_BYTES: usize = 32 << 20;

pub struct Writer<W: Write + Send> {
    file: SerializedFileWriter<W>,
    /// In step with [`COLUMNS`].
    chunks: Vec<Chunk>,
    bytes: usize,
}

/// One column of a row group. Only the list of its type is used.
#[derive(Default)]
struct Chunk {
    /// For each row, 1 if it has a value.
    levels: Vec<i16>,
    texts: Vec<ByteArray>,
    numbers: Vec<i64>,
    flags: Vec<bool>,
}

impl<W: Write + Send> Writer<W> {
    pub fn new(out: W) -> anyhow::Result<Self> {
        let field = |(name, column): &(&str, Column)| match column {
            Column::Text(_) => format!("optional binary {name} (STRING);"),
            Column::Number(_) => format!("optional int64 {name};"),
            Column::Time(_) => format!("optional int64 {name} (TIMESTAMP(MILLIS,true));"),
            Column::Flag(_) => format!("optional boolean {name};"),
        };
        let schema = parse_message_type(&format!(
            "message parts {{ {} }}",
            COLUMNS.iter().map(field).collect::<String>()
        ))?;
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        let file = SerializedFileWriter::new(out, Arc::new(schema), Arc::new(properties))?;
        Ok(Self { file, chunks: COLUMNS.iter().map(|_| Chunk::default()).collect(), bytes: 0 })
    }

    fn write_group(&mut self) -> anyhow::Result<()> {
        let mut group = self.file.next_row_group()?;
        for (chunk, &(_, column)) in self.chunks.iter_mut().zip(COLUMNS) {
            std::mem::take(chunk)
                .write(column, group.next_column()?.context("the schema lacks a column")?)?;
        }
        group.close()?;
        self.bytes = 0;
        Ok(())
    }
}

impl<W: Write + Send> TableWriter for Writer<W> {
    fn row(&mut self, row: &Record) -> anyhow::Result<()> {
        for (chunk, &(_, column)) in self.chunks.iter_mut().zip(COLUMNS) {
            self.bytes += chunk.push(column, row);
        }
        if self.bytes < GROUP_BYTES { Ok(()) } else { self.write_group() }
    }

    fn finish(mut self) -> anyhow::Result<()> {
        if self.bytes > 0 {
            self.write_group()?;
        }
        self.file.close()?;
        Ok(())
    }
}

impl Chunk {
    /// Returns roughly the bytes that the value takes.
    fn push(&mut self, column: Column, row: &Record) -> usize {
        let mut bytes = size_of::<i64>();
        let mut number = |number: u64| self.numbers.push(number.try_into().unwrap_or(i64::MAX));
        let pushed = match column {
            Column::Text(get) => get(row).map(|text| {
                bytes = size_of::<ByteArray>() + text.capacity();
                self.texts.push(text.into_bytes().into());
            }),
            Column::Number(get) => get(row).map(number),
            Column::Time(get) => get(row).map(|time| number(time.as_millis())),
            Column::Flag(get) => {
                self.flags.push(get(row));
                Some(())
            }
        };
        self.levels.push(pushed.is_some().into());
        bytes
    }

    fn write(self, column: Column, mut writer: SerializedColumnWriter) -> parquet::errors::Result<()> {
        let levels = Some(self.levels.as_slice());
        match column {
            Column::Text(_) => writer.typed::<ByteArrayType>().write_batch(&self.texts, levels, None),
            Column::Flag(_) => writer.typed::<BoolType>().write_batch(&self.flags, levels, None),
            Column::Number(_) | Column::Time(_) => {
                writer.typed::<Int64Type>().write_batch(&self.numbers, levels, None)
            }
        }?;
        writer.close()
    }
}
