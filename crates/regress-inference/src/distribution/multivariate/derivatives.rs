//! Derivatives of orthant probabilities, in the limits and in the correlations.
//!
//! Differentiating once in each limit of a set S of variables gives Dₛ: their density at those
//! limits, times the conditional probability of the others. A derivative in a correlation is one in
//! both of its limits. So sets of up to four variables give every second derivative.

use regress_linalg::symmetric;
use regress_linalg::vector::{exp_or_zero, vectorized};

use super::super::normal::DENSITY_AT_ZERO;
use super::{Bound, MultivariateNormal, correlations_of, log_probabilities};

/// The log-probabilities of some orthants, and their derivatives. The parameters are numbered from
/// 0: first each variable's limit, and then the correlation of each of the
/// [pairs](MultivariateNormal::pairs).
#[derive(Clone, Debug)]
pub struct OrthantDerivatives {
    logs: Vec<f64>,
    /// Each parameter's set of variables, as bits.
    parameters: Vec<usize>,
    /// By the bits of a set. Those that are too large to be needed are empty.
    sets: Vec<Conditioned>,
    has_second: bool,
}

/// The variables, given that a set of them are at their limits.
#[derive(Clone, Debug, Default)]
struct Conditioned {
    /// Minus the inverse of the set's correlations, the others' slopes on it, and their covariances.
    swept: Vec<Vec<f64>>,
    /// For a member, its entry of that inverse times the limits. For another, its limit less its mean.
    columns: Vec<Vec<f64>>,
    log_densities: Vec<f64>,
    /// Dₛ over the probability.
    ratios: Vec<f64>,
}

fn members(set: usize) -> impl Iterator<Item = usize> {
    (0..MultivariateNormal::MOST_VARIABLES).filter(move |variable| set >> variable & 1 == 1)
}

fn add_multiple(target: &mut [f64], factor: f64, source: &[f64]) {
    target.iter_mut().zip(source).for_each(|(target, source)| *target += factor * source);
}

impl Conditioned {
    /// Adds a variable to the set, by the sweep operator.
    fn given(&self, i: usize) -> Self {
        let (swept, variance) = (symmetric::swept(&self.swept, i), self.swept[i][i]);
        let column = |k: usize| {
            let mut column =
                if k == i { vec![0.0; self.log_densities.len()] } else { self.columns[k].clone() };
            add_multiple(&mut column, -swept[k][i], &self.columns[i]);
            column
        };
        let constant = (DENSITY_AT_ZERO / variance.sqrt()).ln();
        let log_densities = self.log_densities.iter().zip(&self.columns[i]);
        Self {
            columns: (0..swept.len()).map(column).collect(),
            swept,
            log_densities: log_densities
                .map(|(log, error)| log + constant - error * error * (0.5 / variance))
                .collect(),
            ratios: Vec::new(),
        }
    }

    fn ratios(&self, set: usize, bounds: &[Bound<'_>], logs: &[f64]) -> Vec<f64> {
        let scales: Vec<f64> =
            logs.iter().zip(&self.log_densities).map(|(log, density)| log - density).collect();
        let others: Vec<usize> = members(!set).take_while(|&k| k < bounds.len()).collect();
        let bound = |&k: &usize| {
            let scale = self.swept[k][k].sqrt().recip();
            Bound {
                limits: self.columns[k].iter().map(|limit| limit * scale).collect(),
                signs: bounds[k].signs,
            }
        };
        let mut ratios = if others.is_empty() {
            vec![0.0; logs.len()]
        } else {
            let matrix = correlations_of(&others, |k, l| self.swept[k][l]);
            log_probabilities(&matrix, &others.iter().map(bound).collect::<Vec<_>>(), &scales)
        };
        vectorized(
            #[inline(always)]
            || {
                for (ratio, scale) in ratios.iter_mut().zip(&scales) {
                    *ratio = exp_or_zero(*ratio - scale);
                }
            },
        );
        for member in members(set) {
            ratios.iter_mut().zip(bounds[member].signs).for_each(|(ratio, sign)| *ratio *= sign);
        }
        ratios
    }
}

impl OrthantDerivatives {
    pub(super) fn new(
        matrix: &[Vec<f64>],
        bounds: &[Bound<'_>],
        logs: Vec<f64>,
        with_second: bool,
    ) -> Self {
        let size = bounds.len();
        let mut sets = vec![Conditioned::default(); 1 << size];
        sets[0] = Conditioned {
            swept: matrix.to_vec(),
            columns: bounds.iter().map(|bound| bound.limits.clone()).collect(),
            log_densities: vec![0.0; logs.len()],
            ratios: Vec::new(),
        };
        for set in (1..sets.len()).filter(|set| set.count_ones() <= if with_second { 4 } else { 2 })
        {
            let first = set.trailing_zeros() as usize;
            sets[set] = sets[set ^ 1 << first].given(first);
            sets[set].ratios = sets[set].ratios(set, bounds, &logs);
        }
        let pairs = MultivariateNormal::pairs(size).map(|(i, j)| 1 << i | 1 << j);
        Self {
            logs,
            parameters: (0..size).map(|i| 1 << i).chain(pairs).collect(),
            sets,
            has_second: with_second,
        }
    }

    /// The log-probabilities.
    pub fn logs(&self) -> &[f64] {
        &self.logs
    }

    /// The number of parameters.
    pub fn parameters(&self) -> usize {
        self.parameters.len()
    }

    /// ∂ ln P by a parameter: empty if there is none of that number.
    pub fn slopes(&self, parameter: usize) -> &[f64] {
        self.parameters.get(parameter).map_or(&[], |&set| &self.sets[set].ratios)
    }

    /// −∂² ln P by two parameters. It is empty unless second derivatives were asked for.
    pub fn curvatures(&self, first: usize, second: usize) -> Vec<f64> {
        let parameter = |place: usize| self.parameters.get(place).filter(|_| self.has_second);
        let (Some(&a), Some(&b)) = (parameter(first), parameter(second)) else { return Vec::new() };
        let (set, mut repeated) = (a | b, members(a & b));
        let mut curvatures = match (repeated.next(), repeated.next()) {
            (None, _) => self.sets[set].ratios.clone(),
            (Some(i), None) => self.again(set, i),
            (Some(i), Some(j)) => {
                let mut twice = self.product_rule(set, j, |set| self.again(set, i));
                add_multiple(&mut twice, self.sets[set].swept[i][j], &self.sets[set].ratios);
                twice
            }
        };
        for ((curvature, a), b) in
            curvatures.iter_mut().zip(self.slopes(first)).zip(self.slopes(second))
        {
            *curvature = a * b - *curvature;
        }
        curvatures
    }

    /// The derivative of Dₛ in the limit of one of its members, over the probability.
    fn again(&self, set: usize, member: usize) -> Vec<f64> {
        self.product_rule(set, member, |set| self.sets[set].ratios.clone())
    }

    /// A member's limit moves the density of its set, and the mean of each other variable.
    fn product_rule(
        &self,
        set: usize,
        member: usize,
        of_set: impl Fn(usize) -> Vec<f64>,
    ) -> Vec<f64> {
        let Conditioned { swept, columns, .. } = &self.sets[set];
        let mut derivatives = of_set(set);
        derivatives
            .iter_mut()
            .zip(&columns[member])
            .for_each(|(derivative, pull)| *derivative *= -pull);
        for other in members(!set).take_while(|&other| other < columns.len()) {
            add_multiple(&mut derivatives, -swept[other][member], &of_set(set | 1 << other));
        }
        derivatives
    }
}
