//! The gain from a break at every place along a predictor, in one sweep of the sorted rows.
//!
//! Between two neighbouring values, the hinge (x − ψ)₊ is u + t·v, where t is the distance from one
//! of them and v marks the rows beyond. Its gain is then a ratio of two quadratics in t, whose five
//! coefficients follow from those of the gap before. So the best break is exact, and costs O(np).

use regress_inference::Interval;

use super::line::{Bent, DEPENDENT, Line};

/// From so many rows, the two halves of a sweep are worth a thread each.
const MANY_ROWS: usize = 20_000;

/// The places for a break between two neighbouring values.
#[derive(Clone, Copy)]
struct Gap {
    /// The values at t = 0 and at t = 1.
    ends: [f64; 2],
    /// r′u and r′v, for the residuals r.
    products: [f64; 2],
    /// u′u, u′v and v′v, after the columns have been taken out of u and v.
    squares: [f64; 3],
    /// What rounding leaves of a sum of squares that is zero.
    floor: f64,
}

impl Gap {
    fn place(&self, t: f64) -> f64 {
        if t < 1.0 { self.ends[0] + t * (self.ends[1] - self.ends[0]) } else { self.ends[1] }
    }

    /// The fall in the residual sum of squares from a break at a share of the way.
    #[inline(always)]
    fn gain(&self, t: f64) -> f64 {
        let ([a, b], [c, d, e]) = (self.products, self.squares);
        let squares = c + t * (2.0 * d + t * e);
        if squares > self.floor { (a + b * t).powi(2) / squares } else { 0.0 }
    }

    /// The best share of the way, and its gain.
    #[inline(always)]
    fn peak(&self) -> [f64; 2] {
        let ([a, b], [c, d, e]) = (self.products, self.squares);
        let (first, last) = ([0.0, self.gain(0.0)], [1.0, self.gain(1.0)]);
        let end = if last[1] > first[1] { last } else { first };
        // The gain has one peak on the whole line, at t = above / below, which is seldom in the gap.
        let (above, below) = (a * d - b * c, b * d - a * e);
        if (above > 0.0) != (below > 0.0) || above.abs() >= below.abs() {
            return end;
        }
        let inner = [above / below, self.gain(above / below)];
        if inner[1] >= end[1] { inner } else { end }
    }

    /// The last share that has some gain, on the way from one that does to an end.
    fn furthest(&self, [mut near, mut far]: [f64; 2], gain: f64) -> f64 {
        if self.gain(far) >= gain {
            return far;
        }
        while (far - near).abs() > f64::EPSILON {
            let middle = f64::midpoint(near, far);
            *(if self.gain(middle) >= gain { &mut near } else { &mut far }) = middle;
        }
        near
    }

    /// The angle between the hinge's residuals at the two ends. It turns in a plane on the way.
    #[inline(always)]
    fn angle(&self) -> f64 {
        /// Below this tangent, two terms of the arctangent's series give twelve digits.
        const SMALL: f64 = 1e-3;
        let [c, d, e] = self.squares;
        let (across, along) = ((c * e - d * d).max(0.0).sqrt(), c + d);
        match () {
            _ if c.min(c + 2.0 * d + e) <= self.floor => 0.0,
            _ if across < SMALL * along => {
                let tangent = across / along;
                tangent - tangent.powi(3) / 3.0
            }
            _ => across.atan2(along),
        }
    }
}

impl Bent<'_> {
    /// Folds the gaps that are open to a further break, from each end of the data to the middle.
    fn fold_gaps<T: Copy + Send + Sync>(
        &self,
        start: T,
        add: impl Fn(T, Gap) -> T + Sync,
    ) -> [T; 2] {
        let [rising, falling] = [true, false].map(|is_rising| {
            let add = &add;
            move || self.fold_half(is_rising, start, add)
        });
        if self.line().rows() < MANY_ROWS {
            [rising(), falling()]
        } else {
            rayon::join(rising, falling).into()
        }
    }

    fn fold_half<T>(&self, is_rising: bool, mut folded: T, add: impl Fn(T, Gap) -> T) -> T {
        let (Line { values, starts, roots, .. }, openings) = (self.line(), self.openings());
        let (count, middle, residuals) = (values.len(), self.line().middle(), self.residuals());
        // The products of u and v with each column, with the residuals, and with one another.
        let columns: Vec<_> = self.basis().collect();
        let [mut by_u, mut by_v] = [(); 2].map(|()| vec![0.0; columns.len()]);
        let (mut by_residuals, mut own) = ([0.0; 2], [0.0; 3]);
        for step in 0..(if is_rising { middle } else { count - middle }).min(count - 1) {
            let [from, to] =
                if is_rising { [step, step + 1] } else { [count - 1 - step, count - 2 - step] };
            for row in starts[from]..starts[from + 1] {
                by_v.iter_mut()
                    .zip(&columns)
                    .for_each(|(sum, column)| *sum += roots[row] * column[row]);
                by_residuals[1] += roots[row] * residuals[row];
                own[2] += roots[row] * roots[row];
            }
            let (width, mut left) = ((values[to] - values[from]).abs(), own);
            for (u, v) in by_u.iter_mut().zip(&by_v) {
                left = [left[0] - *u * *u, left[1] - *u * v, left[2] - v * v];
                *u += width * v;
            }
            // The gap between the halves belongs to the rising one. A lone open value is a gap of no width.
            let reach = match openings.iter().find(|run| run.contains(&from)) {
                Some(run) if run.contains(&to) && (is_rising || to >= middle) => Some((to, width)),
                Some(run) if run.start() == run.end() => Some((from, 0.0)),
                _ => None,
            };
            if let Some((to, width)) = reach {
                let gap = Gap {
                    ends: [values[from], values[to]],
                    products: [by_residuals[0], by_residuals[1] * width],
                    squares: [left[0], left[1] * width, left[2] * width * width],
                    floor: DEPENDENT * own[0],
                };
                folded = add(folded, gap);
            }
            by_residuals[0] += width * by_residuals[1];
            own =
                [own[0] + width * (2.0 * own[1] + width * own[2]), own[1] + width * own[2], own[2]];
        }
        folded
    }

    /// The best place for a further break, and its gain.
    pub(super) fn best(&self) -> Option<[f64; 2]> {
        let [left, right] = self.fold_gaps([f64::NAN, -1.0], |best, gap| {
            let [t, gain] = gap.peak();
            if gain > best[1] { [gap.place(t), gain] } else { best }
        });
        Some(if right[1] > left[1] { right } else { left }).filter(|best| best[1] >= 0.0)
    }

    /// The angle that the residuals of a further hinge turn through as its break crosses the data.
    pub(super) fn path_length(&self) -> f64 {
        self.fold_gaps(0.0, |length, gap| length + gap.angle()).iter().sum()
    }

    /// The furthest places of a further break at which the sum of squares is at most a limit, within
    /// the segment that holds a place.
    pub(super) fn reach(&self, inside: f64, limit: f64) -> Interval {
        let needed = self.squares() - limit;
        let segment = |at: f64| self.breaks.partition_point(|&other| other < at);
        let with = |reach: Interval, at: f64| Interval {
            lower: reach.lower.min(at),
            upper: reach.upper.max(at),
        };
        let [left, right] = self.fold_gaps(Interval::around(inside, 0.0), |reach, gap| {
            let [peak, gain] = gap.peak();
            if gain < needed || segment(gap.place(peak)) != segment(inside) {
                return reach;
            }
            [0.0, 1.0]
                .map(|end| gap.place(gap.furthest([peak, end], needed)))
                .into_iter()
                .fold(reach, with)
        });
        [right.lower, right.upper].into_iter().fold(left, with)
    }
}
