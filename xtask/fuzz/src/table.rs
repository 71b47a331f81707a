//! Any bytes as a data file: opened, described, and read in each way.

#![no_main]

use regress_stats::data::{Reading, Request};
use regress_stats::prelude::*;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // With no memory to keep them in, the columns of a few inputs take the way through the disk.
    let options =
        if bytes.len() % 16 == 0 { ReadOptions::new().memory(0) } else { ReadOptions::new() };
    let Ok(file) = options.read("data", bytes) else { return };
    let Ok(description) = Description::of(&file) else { return };
    Format::Text.render(&description.report());
    for column in 0..file.names().len().min(4) {
        let levels = file.kind(column).map_or(Reading::Verbatim, Reading::Levels);
        for reading in [Reading::Inferred, Reading::Inferred, levels] {
            if let Ok(columns) = Table::columns_of(&file, &[Request { column, reading }]) {
                assert_eq!(columns[0].view().rows(), description.rows());
            }
        }
    }
    file.locate(description.rows() / 2);
    file.notes();
});
