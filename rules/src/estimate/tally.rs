//! What a sample counts, and how far that may be trusted.

/// The variance is judged from so many rows.
const JUDGED_ROWS: usize = 128;
/// A count with less noise is within 5%, and needs no prior.
const SLIGHT_NOISE: f64 = 0.05 * 0.05;

/// The weights of some sampled rows, added up.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tally {
    pub rows: f64,
    /// The variance of `rows`, over its square.
    pub noise: f64,
    /// The sampled rows.
    pub hits: usize,
    /// About how many independent draws they came from.
    pub draws: f64,
}

impl Tally {
    /// From what each row counts for, in order of rank. `draw` gives a row's rank and the inverse
    /// of its chance.
    #[inline]
    pub fn of(counts: &[f64], draw: impl Fn(usize) -> (f32, f64)) -> Self {
        let (mut judged, mut variance, mut draws) = (0, 0.0, 0.0);
        while judged < counts.len().min(JUDGED_ROWS) {
            // Rows of one draw vary together, so the square of their sum counts.
            let ((rank, weight), mut drawn) = (draw(judged), 0.0);
            while judged < counts.len() && draw(judged).0 == rank {
                (drawn, judged) = (drawn + counts[judged], judged + 1);
            }
            variance += drawn * drawn * (1.0 - 1.0 / weight);
            draws += 1.0;
        }
        let (rows, hits) = (sum(counts), counts.len());
        if hits == 0 {
            return Self::default();
        }
        let growth = hits as f64 / judged as f64;
        // The first rows may be those that were sure to be drawn, so the last has a say too.
        let least = (1.0 - 1.0 / draw(hits - 1).1) / (draws * growth);
        let noise =
            (variance / sum(&counts[..judged]) / rows).max(least * f64::from(judged < hits));
        Self {
            rows,
            noise,
            hits,
            draws: draws * growth,
        }
    }

    /// Whether the count is so close that no prior could add much.
    pub fn is_close(self) -> bool {
        self.hits > 0 && self.noise < SLIGHT_NOISE
    }

    /// The estimate nearest to `prior` within a standard error of the count. So a formula stands
    /// where the data is even, and a few hits move it only as far as they prove.
    ///
    /// If nothing was counted, the prior shrinks by the hits that it `expected`, but never to zero.
    /// They count half, as hits come in bunches.
    pub fn revise(self, prior: f64, expected: f64) -> f64 {
        if self.hits == 0 {
            return prior / (1.0 + expected / 2.0);
        }
        let error = self.noise.sqrt().exp();
        prior.max(self.rows / error).min(self.rows * error)
    }
}

/// In four lanes, as each addition would otherwise wait for the one before.
pub(super) fn sum(numbers: &[f64]) -> f64 {
    let (chunks, rest) = numbers.as_chunks::<4>();
    let lanes = chunks.iter().fold([0.0; 4], |sums, chunk| {
        std::array::from_fn(|lane| sums[lane] + chunk[lane])
    });
    lanes.iter().chain(rest).sum()
}
