//! A matrix of latent correlations, and its summary.

use std::fmt;

use regress_data::Source;
use regress_formula::{DesignSpec, Formula, quoted};
use regress_inference::report::{Property, Report, ResultTable, Section, Style};
use regress_inference::{Distribution, Level, MultivariateNormal};
use regress_linalg::{Cloud, symmetric};

use super::variables::{Variable, Variables};
use super::{LatentPair, PairKind, Polychoric, pair};
use crate::correlation::chosen_columns;
use crate::sample::{Sample, data_warnings};
use crate::{Error, Model, Warning};

/// The latent correlations of every pair of some columns. See [`Polychoric`].
#[derive(Clone, Debug)]
pub struct LatentCorrelations {
    settings: Polychoric,
    names: Vec<String>,
    is_ordinal: Vec<bool>,
    pairs: Vec<LatentPair>,
    matrix: Vec<Vec<f64>>,
    /// The rows, if every pair has the same.
    sample: Option<Sample>,
    warnings: Vec<Warning>,
}

/// The nearest valid matrix to one that is not, with a warning.
pub(super) fn made_valid(matrix: Vec<Vec<f64>>, warnings: &mut Vec<Warning>) -> Vec<Vec<f64>> {
    /// A singular matrix is valid, and rounding may show it with an eigenvalue this far below zero.
    const ROUNDING: f64 = 1e-10;
    /// Far below any sampling error, and far enough from zero that the result can be inverted.
    const LEAST_EIGENVALUE: f64 = 1e-4;
    let eigenvalue = symmetric::least_eigenvalue(&matrix);
    if eigenvalue >= -ROUNDING {
        return matrix;
    }
    let nearest = symmetric::nearest_correlations(&matrix, LEAST_EIGENVALUE);
    let changes =
        nearest.iter().flatten().zip(matrix.iter().flatten()).map(|(new, old)| (new - old).abs());
    warnings.push(Warning::NotPositiveDefinite { eigenvalue, change: changes.fold(0.0, f64::max) });
    nearest
}

/// Says how each variable was treated.
pub(super) fn treatment(names: &[String], is_ordinal: &[bool]) -> Vec<String> {
    let note = |(title, wanted): (&str, bool)| {
        let names: Vec<_> = names
            .iter()
            .zip(is_ordinal)
            .filter(|(_, is_ordinal)| **is_ordinal == wanted)
            .map(|(name, _)| name.as_str())
            .collect();
        (!names.is_empty()).then(|| format!("{title}: {}.", names.join(", ")))
    };
    [("Ordinal", true), ("Continuous", false)].into_iter().filter_map(note).collect()
}

impl Polychoric {
    fn design(&self, data: &dyn Source, names: &[String]) -> Result<DesignSpec, Error> {
        let columns: Vec<_> = names.iter().map(|name| quoted(name)).collect();
        let formula = Formula::parse(&format!("cbind({}) ~ 1", columns.join(", ")))?;
        Ok(DesignSpec::learn(&formula.interpreted(self.interpretation()), self.weighting(), data)?)
    }

    /// The same settings, for only some of the columns.
    fn only(&self, names: &[String]) -> Self {
        let mut settings = self.clone();
        settings.declared.retain(|(name, _)| names.contains(name));
        settings.orders.retain(|(name, _)| names.contains(name));
        settings
    }
}

impl LatentCorrelations {
    pub(super) fn new(
        settings: &Polychoric,
        data: &dyn Source,
        columns: &[&str],
    ) -> Result<Self, Error> {
        let names = chosen_columns(data, columns, settings.weighting(), |name| {
            settings.orders.iter().any(|(column, _)| column == name)
        })?;
        if names.len() < 2 {
            return Err(Error::TooFewColumns { found: names.len() });
        }
        Variables::check_count(names.len())?;
        let mut all = if settings.is_pairwise {
            Self::pairwise(settings, data, names)?
        } else {
            Self::complete(settings, data, names)?
        };
        let correlations: Vec<f64> = all.pairs.iter().map(|pair| pair.r).collect();
        all.matrix = made_valid(
            MultivariateNormal::matrix_of(all.names.len(), &correlations),
            &mut all.warnings,
        );
        Ok(all)
    }

    /// Everything but the matrix, on the rows that are complete in every column.
    fn complete(
        settings: &Polychoric,
        data: &dyn Source,
        names: Vec<String>,
    ) -> Result<Self, Error> {
        let design = settings.design(data, &names)?;
        let variables = Variables::read(settings, &design, data)?;
        let pairs = pair::estimate(&variables, settings.is_full)?;
        let variances = variables.sum(pairs.len(), |rows, sums| {
            let columns = rows.columns();
            for (sum, pair) in sums.iter_mut().zip(&pairs) {
                *sum += rows.squares(&pair.influences(&columns));
            }
        })?;
        let mut warnings = data_warnings(&design, &variables.tally, data);
        warnings.extend(pairs.iter().filter_map(|pair| pair.warning(&names)));
        let finished = |(pair, variance): (pair::Pair, f64)| LatentPair {
            robust_std_error: if pair.result.std_error.is_nan() {
                f64::NAN
            } else {
                (variance + pair.unseen_variance(variance)).sqrt()
            },
            ..pair.result
        };
        Ok(Self {
            settings: settings.clone(),
            names,
            is_ordinal: variables
                .all
                .iter()
                .map(|variable| matches!(variable, Variable::Ordinal(_)))
                .collect(),
            pairs: pairs.into_iter().zip(variances).map(finished).collect(),
            matrix: Vec::new(),
            sample: Some(Sample::new(&design, &variables.tally, Cloud::default())),
            warnings,
        })
    }

    /// The same with each pair on its own rows. What a variable is rests on all of its values.
    fn pairwise(
        settings: &Polychoric,
        data: &dyn Source,
        names: Vec<String>,
    ) -> Result<Self, Error> {
        let mentioned = settings
            .declared
            .iter()
            .map(|(name, _)| name)
            .chain(settings.orders.iter().map(|(name, _)| name));
        let strays: Vec<String> = mentioned.filter(|name| !names.contains(name)).cloned().collect();
        let (mut decided, mut is_ordinal) = (settings.clone(), Vec::new());
        for name in names.chunks(1) {
            // Settings for a column that is not in use are kept, and so are refused.
            is_ordinal.extend(
                Self::complete(&settings.only(&[name, &strays].concat()), data, name.to_vec())?
                    .is_ordinal,
            );
        }
        decided.declared = names.iter().cloned().zip(is_ordinal.iter().copied()).collect();
        let (mut pairs, mut warnings) = (Vec::new(), Vec::new());
        for (x, y) in MultivariateNormal::pairs(names.len()) {
            let two = vec![names[x].clone(), names[y].clone()];
            let alone = Self::complete(&decided.only(&two), data, two)?;
            pairs.extend(alone.pairs);
            warnings.extend(
                alone
                    .warnings
                    .into_iter()
                    .filter(|warning| !matches!(warning, Warning::Missing { .. })),
            );
        }
        Ok(Self {
            settings: settings.clone(),
            names,
            is_ordinal,
            pairs,
            matrix: Vec::new(),
            sample: None,
            warnings,
        })
    }

    /// The columns.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// What to know before using the results.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// The correlation of two columns, or `None` unless they are two of those correlated.
    pub fn pair(&self, x: &str, y: &str) -> Option<&LatentPair> {
        self.named_pairs()
            .find(|(names, _)| *names == [x, y] || *names == [y, x])
            .map(|(_, pair)| pair)
    }

    fn named_pairs(&self) -> impl Iterator<Item = ([&str; 2], &LatentPair)> + Clone {
        MultivariateNormal::pairs(self.names.len())
            .map(|(x, y)| [self.names[x].as_str(), &self.names[y]])
            .zip(&self.pairs)
    }

    /// Every pair's correlation, row by row. If those make no valid matrix, this is the nearest that
    /// is valid, and a [warning](Warning::NotPositiveDefinite) says so.
    pub fn matrix(&self) -> &[Vec<f64>] {
        &self.matrix
    }

    fn pairs_table(&self, level: Level) -> ResultTable {
        let numbers = |value: fn(&LatentPair) -> f64| self.pairs.iter().map(value);
        let kind = |pair: &LatentPair| match pair.kind {
            PairKind::Tetrachoric => "tetrachoric",
            PairKind::Polychoric => "polychoric",
            PairKind::Polyserial => "polyserial",
            PairKind::Pearson => "pearson",
        };
        let df = |pair: &LatentPair| match pair.normality.distribution {
            Distribution::ChiSquared { df } if df > 0.0 => df,
            _ => f64::NAN,
        };
        let has_empty_cells = self.pairs.iter().any(|pair| pair.empty_cells > 0);
        ResultTable::new("pairs", "Pairs")
            .text("x", "x", self.named_pairs().map(|([x, _], _)| x.to_owned()))
            .text("y", "y", self.named_pairs().map(|([_, y], _)| y.to_owned()))
            .text("kind", "Kind", self.pairs.iter().map(kind))
            .numbers(
                "observations",
                if self.sample.is_some() { "" } else { "n" },
                Style::Count,
                numbers(|pair| pair.observations),
            )
            .numbers("r", "r", Style::Estimate, numbers(|pair| pair.r))
            .numbers("std_error", "Std. error", Style::Estimate, numbers(|pair| pair.std_error))
            .numbers(
                "robust_std_error",
                "Robust",
                Style::Estimate,
                numbers(|pair| pair.robust_std_error),
            )
            .tests("z", self.pairs.iter().map(|pair| Some(pair.test())))
            .intervals(level, self.pairs.iter().map(|pair| pair.interval(level)))
            .numbers(
                "normality_statistic",
                "",
                Style::Statistic,
                numbers(|pair| pair.normality.statistic),
            )
            .numbers("normality_df", "", Style::Count, self.pairs.iter().map(df))
            .numbers(
                "normality_p_value",
                "Normality p",
                Style::PValue,
                numbers(|pair| pair.normality.p_value()),
            )
            .numbers(
                "empty_cells",
                if has_empty_cells { "Empty cells" } else { "" },
                Style::Count,
                numbers(|pair| pair.empty_cells as f64),
            )
    }

    /// Each variable's thresholds once, or once for each pair where they depend on the pair.
    fn thresholds_table(&self) -> ResultTable {
        let is_by_pair =
            (self.settings.is_full || self.settings.is_pairwise) && self.pairs.len() > 1;
        let mut rows = Vec::new();
        for (place, (names, pair)) in self
            .named_pairs()
            .enumerate()
            .filter(|&(place, _)| is_by_pair || place + 1 < self.names.len())
        {
            for side in usize::from(!is_by_pair && place > 0)..2 {
                let partner = if is_by_pair { names[1 - side] } else { "" };
                rows.extend(
                    pair.thresholds[side].iter().map(|threshold| (names[side], partner, threshold)),
                );
            }
        }
        ResultTable::new("thresholds", "Thresholds")
            .text("variable", "Variable", rows.iter().map(|row| row.0.to_owned()))
            .text(
                "partner",
                if is_by_pair { "Paired with" } else { "" },
                rows.iter().map(|row| row.1.to_owned()),
            )
            .text("name", "Between", rows.iter().map(|row| row.2.name.clone()))
            .numbers("estimate", "Estimate", Style::Estimate, rows.iter().map(|row| row.2.estimate))
            .numbers(
                "std_error",
                "Std. error",
                Style::Estimate,
                rows.iter().map(|row| row.2.std_error),
            )
    }

    /// The results, for any output format, with intervals at a level.
    pub fn report(&self, level: Level) -> Report {
        let mut report = match &self.sample {
            Some(sample) => sample.report(self.settings.weighting(), &self.warnings),
            None => Report {
                subtitle: "Each pair uses the rows that are complete in it".to_owned(),
                warnings: self.warnings.iter().map(Into::into).collect(),
                ..Report::default()
            },
        };
        let method = Polychoric::method(self.settings.is_full);
        report.title = format!("Latent correlation ({method})");
        report.properties.push(("method", Property::Text(method.to_owned())));
        let matrix =
            ResultTable::of_matrix("matrix", "Correlation matrix", &self.names, &self.matrix);
        let tables = [self.pairs_table(level), matrix, self.thresholds_table()];
        report
            .sections
            .extend(tables.into_iter().filter(|table| table.rows() > 0).map(Section::Table));
        report.notes = treatment(&self.names, &self.is_ordinal);
        report.notes.extend([
            "Robust standard errors allow for estimated thresholds and scales. Tests and intervals use them, with Fisher's z.",
            "A small normality p is evidence against a bivariate normal pair, by likelihood ratio.",
        ].map(str::to_owned));
        report
    }
}

impl fmt::Display for LatentCorrelations {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.report(Level::default()).fmt(f)
    }
}
