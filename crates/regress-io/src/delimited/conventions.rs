//! What a column's cells show of its decimal mark, its unit, and the order of its dates.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::cell::number::{Numeral, Unit};
use crate::cell::{self, date, digits};
use crate::{DateOrder, Decimal};

/// The evidence from a column's numbers. Each array has a place for each [`Decimal`].
#[derive(Default)]
pub(super) struct Numbers {
    units: Vec<(Unit, usize)>,
    /// How many cells are numbers only if the mark is the decimal one, and the first of them.
    proofs: [(usize, String); 2],
    /// The first cell such as `1,234`, where the mark could be either.
    doubles: [Option<String>; 2],
    /// Whether there are cells like `987`, and like `1,200`. No way of writing fractions gives both.
    has_hundreds: bool,
    has_padded_group: bool,
}

impl Numbers {
    pub(super) fn add(&mut self, text: &[u8]) {
        // Most cells are plain, and need no closer look once some have shown all that they can.
        let unsigned = text.strip_prefix(b"-").unwrap_or(text);
        if unsigned.iter().all(u8::is_ascii_digit) {
            self.has_hundreds |= unsigned.len() == 3;
            return self.count(Unit::None);
        }
        let could_be_double = text.len().checked_sub(4).is_some_and(|place| text[place] == b'.');
        if self.proofs[0].0 > 0 && !could_be_double && digits::plain(text).is_some() {
            self.proofs[0].0 += 1;
            return self.count(Unit::None);
        }

        let Some(numeral) = Numeral::new(text) else { return };
        self.count(numeral.unit);
        match Decimal::BOTH.map(|decimal| numeral.value(decimal).is_some()) {
            _ if numeral.whole().is_some() => self.has_hundreds |= numeral.digits == 3,
            [true, true] => {
                self.doubles[usize::from(text.contains(&b','))]
                    .get_or_insert_with(|| cell::shown(text));
                self.has_padded_group |= numeral.ends_in_zero;
            }
            [_, is_comma] => {
                let (count, first) = &mut self.proofs[usize::from(is_comma)];
                *count += 1;
                if first.is_empty() {
                    *first = cell::shown(text);
                }
            }
        }
    }

    fn count(&mut self, unit: Unit) {
        match self.units.iter_mut().find(|(known, _)| *known == unit) {
            Some((_, rows)) => *rows += 1,
            None => self.units.push((unit, 1)),
        }
    }

    /// The commonest unit. Accounts may give their currency on only a few rows.
    pub(super) fn unit(&self) -> Unit {
        let unit =
            self.units.iter().max_by_key(|(unit, rows)| (matches!(unit, Unit::Currency(_)), *rows));
        unit.map_or(Unit::None, |&(unit, _)| unit)
    }

    /// The decimal mark that the column's own cells prove, and the first that does.
    pub(super) fn proof(&self) -> Option<(Decimal, &str)> {
        let decimal =
            if self.proofs[0].0 >= self.proofs[1].0 { Decimal::Point } else { Decimal::Comma };
        let (count, first) = &self.proofs[decimal as usize];
        (*count > 0).then_some((decimal, first))
    }

    /// The first cell in which a mark could be the decimal one or could separate thousands.
    pub(super) fn double(&self, mark: Decimal) -> Option<&str> {
        self.doubles[mark as usize].as_deref()
    }

    /// The mark of a column that has only such cells, given the marks that the others have proved.
    pub(super) fn infer(&self, shown: [bool; 2], delimiter: u8) -> Option<Decimal> {
        let has_thousands = self.has_hundreds && self.has_padded_group;
        let is_in =
            |signs: &[&str]| matches!(self.unit(), Unit::Currency(sign) if signs.contains(&sign));
        match (self.doubles.each_ref().map(Option::is_some), shown) {
            ([false, false], _) => None,
            (_, [true, false]) => Some(Decimal::Point),
            // Between commas, a program's decimal points may stand beside a person's decimal commas.
            ([has_points, _], [false, true]) if delimiter != b',' || !has_points => {
                Some(Decimal::Comma)
            }
            ([true, false], [false, false])
                if delimiter != b';' && !has_thousands && !is_in(&["€", "EUR", "R$"]) =>
            {
                Some(Decimal::Point)
            }
            ([false, true], [false, false])
                if has_thousands || is_in(&["$", "£", "¥", "US$", "₹"]) =>
            {
                Some(Decimal::Point)
            }
            _ => None,
        }
    }
}

/// The evidence from a column's dates.
#[derive(Default)]
pub(super) struct Dates {
    /// For each [`DateOrder`], the cells that are dates under it.
    readings: [Reading; 3],
    has_hyphens: bool,
}

#[derive(Clone, Copy, Default)]
struct Reading {
    count: usize,
    hash: u64,
    span: Option<(f64, f64)>,
}

impl Dates {
    pub(super) fn add(&mut self, text: &[u8]) {
        if !date::needs_order(text) {
            return;
        }
        self.has_hyphens |= text.get(2) == Some(&b'-');
        for (reading, day) in self.readings.iter_mut().zip(date::readings(text)) {
            let Some(day) = day else { continue };
            let (first, last) = reading.span.unwrap_or((day, day));
            *reading = Reading {
                count: reading.count + 1,
                hash: xxh3_64_with_seed(&day.to_le_bytes(), reading.hash),
                span: Some((first.min(day), last.max(day))),
            };
        }
    }

    /// The one order that suits the most dates. `is_whole` is whether there are no more to come.
    pub(super) fn order(&self, is_whole: bool) -> Option<DateOrder> {
        let of = |order: DateOrder| self.readings[order as usize];
        let most = self.readings.iter().map(|reading| reading.count).max()?;
        let best = DateOrder::ALL.into_iter().filter(|&order| of(order).count == most);
        // Except with hyphens, a year of two digits seldom comes first. It is a possibility only
        // if it brings the dates closer together.
        let length = |order| of(order).span.map_or(0.0, |(first, last)| last - first);
        let is_closest =
            |order| best.clone().all(|other| other == order || length(order) < length(other));
        let mut likely = best.clone().filter(|&order| {
            order != DateOrder::YearFirst || self.has_hyphens || is_closest(order)
        });
        let first = likely.next()?;
        // Dates such as 1/1 and 2/2 are the same in two orders.
        likely.all(|other| is_whole && of(other).hash == of(first).hash).then_some(first)
    }
}
