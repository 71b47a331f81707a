//! A sheet of an xlsx workbook, written out as delimited text with a line for each of its rows.
//!
//! People lay out sheets as they do text, with titles, totals and numbers typed as words, so both
//! are read by the same rules.

use std::io::{self, BufReader, BufWriter, Read, Seek, Write};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};
use quick_xml::events::Event;
use regress_data::Error;
use zip::ZipArchive;

use super::input::Cursor;
use super::{Input, ReadOptions};
use crate::Csv;

/// The most that a workbook, or a sheet as text, may hold when it is decompressed.
const MOST_BYTES: u64 = 1 << 30;

type Workbook = Xlsx<BufReader<Cursor>>;

pub(super) fn open(input: &Input, options: &ReadOptions) -> Result<Csv, Error> {
    let unreadable = |cause: &dyn std::error::Error| {
        let help = "save it as xlsx or CSV; an archive must be unpacked first";
        input.malformed(None, format!("the file cannot be read as an xlsx workbook: {cause}"), help)
    };
    let mut archive = ZipArchive::new(BufReader::new(input.reader(0)))
        .map_err(|cause| unreadable(&io::Error::from(cause)))?;
    check_size(&mut archive).map_err(|cause| unreadable(&cause))?;
    let uncalculated = asks_for_calculation(&mut archive).map_err(|cause| unreadable(&cause))?;
    let mut workbook =
        Xlsx::new(BufReader::new(input.whole())).map_err(|cause| unreadable(&cause))?;
    let sheet = choose(&mut workbook, input, options.sheet.as_deref())?;
    let others: Vec<_> =
        workbook.sheet_names().into_iter().filter(|other| *other != sheet).collect();
    let note = (options.sheet.is_none() && !others.is_empty()).then(|| {
        format!("The sheet {sheet:?} was read. --sheet chooses another: {}.", list(&others))
    });

    let name = format!("{}, sheet {sheet:?}", input.name);
    let text = Input::written(&name, &ReadOptions::new(), |out| {
        write(&mut workbook, &sheet, uncalculated, out)
    });
    input.check_unchanged()?;
    Csv::new(
        text.map_err(|cause| unreadable(&cause))?,
        options.clone().delimiter('\t'),
        Some(Vec::from_iter(note)),
    )
}

fn too_large() -> io::Error {
    io::Error::other(format!("it holds more than {} GB when decompressed", MOST_BYTES >> 30))
}

/// Decompresses everything without keeping it, because the sizes that an archive states may be false.
fn check_size(archive: &mut ZipArchive<impl Read + Seek>) -> io::Result<()> {
    let mut room = MOST_BYTES;
    for index in 0..archive.len() {
        let entry = archive.by_index(index)?;
        let size = if entry.size() > room {
            entry.size()
        } else {
            io::copy(&mut entry.take(room + 1), &mut io::sink())?
        };
        room = room.checked_sub(size).ok_or_else(too_large)?;
    }
    Ok(())
}

/// Whether a workbook asks to be calculated when it is opened. Programs that cannot calculate mark
/// it so, and save 0 as the result of each formula.
fn asks_for_calculation(archive: &mut ZipArchive<impl Read + Seek>) -> io::Result<bool> {
    let Ok(part) = archive.by_name("xl/workbook.xml") else { return Ok(false) };
    let (mut xml, mut buffer) = (quick_xml::Reader::from_reader(BufReader::new(part)), Vec::new());
    loop {
        match xml.read_event_into(&mut buffer).map_err(io::Error::other)? {
            Event::Start(tag) | Event::Empty(tag) if tag.local_name().as_ref() == "calcPr" => {
                let mark = tag.try_get_attribute("fullCalcOnLoad").map_err(io::Error::other)?;
                return Ok(mark.is_some_and(|mark| matches!(&*mark.value, "1" | "true")));
            }
            Event::Eof => return Ok(false),
            _ => buffer.clear(),
        }
    }
}

/// The sheet that was asked for, or else the first that is visible and has cells.
fn choose(workbook: &mut Workbook, input: &Input, wanted: Option<&str>) -> Result<String, Error> {
    let (sheets, names) = (workbook.sheets_metadata().to_vec(), workbook.sheet_names());
    let Some(wanted) = wanted else {
        let mut has_cells = |name: &str| {
            let Ok(mut cells) = workbook.worksheet_cells_reader(name) else { return true };
            let mut cells = std::iter::from_fn(|| cells.next_cell().transpose());
            cells.any(|cell| cell.map_or(true, |cell| *cell.get_value() != DataRef::Empty))
        };
        let mut visible = sheets.into_iter().filter(|sheet| {
            sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible
        });
        let empty = || {
            input.malformed(
                None,
                "the workbook has no visible sheet with cells",
                "choose a hidden one with --sheet",
            )
        };
        return visible
            .find(|sheet| has_cells(&sheet.name))
            .map(|sheet| sheet.name)
            .ok_or_else(empty);
    };
    let named =
        names.iter().find(|name| name.trim().to_lowercase() == wanted.trim().to_lowercase());
    let found = named.or_else(|| names.get(wanted.parse::<usize>().ok()?.checked_sub(1)?));
    found.cloned().ok_or_else(|| {
        input.malformed(
            None,
            format!("there is no sheet {wanted:?}"),
            format!("the sheets are {}", list(&names)),
        )
    })
}

fn list(names: &[String]) -> String {
    names.iter().map(|name| format!("{name:?}")).collect::<Vec<_>>().join(", ")
}

/// Writes a sheet with tabs between its cells, and only its text in quotes. No line has fewer cells than one above it.
fn write(
    workbook: &mut Workbook,
    sheet: &str,
    uncalculated: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut cells = workbook.worksheet_cells_reader(sheet).map_err(io::Error::other)?;
    let (mut out, mut written, mut line) = (BufWriter::new(out), 0, Vec::new());
    let (mut row, mut column, mut last_column) = (0_u32, 0, 0);
    loop {
        let cell = cells.next_cell_with_formula_metadata().map_err(io::Error::other)?;
        if cell.as_ref().is_some_and(|cell| cell.value == DataRef::Empty && cell.formula.is_none())
        {
            continue;
        }
        let (next_row, next_column) =
            cell.as_ref().map_or((row.saturating_add(1), 0), |cell| cell.pos);
        if (next_row, next_column) <= (row, column) && written + line.len() as u64 > 0 {
            return Err(io::Error::other("its cells are out of order"));
        }
        // An empty row has as many cells as the others, so that it keeps its place among predictions.
        let gaps =
            u64::from(next_row - row) * (u64::from(last_column) + 1) + u64::from(next_column);
        if written + line.len() as u64 + gaps > MOST_BYTES {
            return Err(too_large());
        }
        for _ in row..next_row {
            line.extend((column..last_column).map(|_| b'\t').chain([b'\n']));
            out.write_all(&line)?;
            (written, column) = (written + line.len() as u64, 0);
            line.clear();
        }
        let Some(cell) = cell else { return out.flush() };
        line.extend((column..next_column).map(|_| b'\t'));
        (row, column, last_column) = (next_row, next_column, last_column.max(next_column));
        let is_placeholder =
            uncalculated && cell.formula.is_some() && cell.value == DataRef::Float(0.0);
        write_value(if is_placeholder { &DataRef::Empty } else { &cell.value }, &mut line)?;
    }
}

fn write_value(value: &DataRef<'_>, out: &mut Vec<u8>) -> io::Result<()> {
    let text = |out: &mut Vec<u8>, text: &str| {
        write!(
            out,
            "\"{}\"",
            text.replace("\r\n", " ").replace(['\n', '\r'], " ").replace('"', "\"\"")
        )
    };
    match value {
        DataRef::Int(number) => write!(out, "{number}"),
        DataRef::Float(number) => write!(out, "{number}"),
        DataRef::Bool(truth) => write!(out, "{}", truth.to_string().to_uppercase()),
        DataRef::String(own) | DataRef::DateTimeIso(own) | DataRef::DurationIso(own) => {
            text(out, own)
        }
        DataRef::SharedString(shared) => text(out, shared),
        DataRef::DateTime(span) if span.is_duration() || span.as_f64() < 0.0 => {
            write!(out, "{}", span.as_f64())
        }
        DataRef::DateTime(moment) => {
            let (year, month, day, hour, minute, second, millisecond) = moment.to_ymd_hms_milli();
            if moment.as_f64() >= 1.0 {
                write!(out, "{year}-{month:02}-{day:02} ")?;
            }
            if moment.as_f64() < 1.0 || moment.as_f64().fract() != 0.0 {
                write!(out, "{hour:02}:{minute:02}:{second:02}.{millisecond:03}")?;
            }
            Ok(())
        }
        DataRef::Error(error) => write!(out, "{error}"),
        DataRef::Empty => text(out, "a formula that was saved without its result"),
    }
}
