//! The geometric and matrix instructions of GLSL.std.450 and OpenCL.std.
//!
//! Lengths, determinants and inverses are computed in wide numbers and rounded once. The others
//! follow their formulas one operation at a time.

use spirv::{GlslStd450Op as Glsl, OpenclStd100Op as Cl};

use super::float::{dot, scaled};
use crate::fold::evaluate::Row;
use crate::fold::number::Wide;
use crate::fold::outcome::undefined_if;
use crate::fold::{Constants, Float, Reason, Registry};

pub(super) fn add(rules: &mut Registry) {
    lengths(rules);
    directions(rules);
    matrices(rules);
}

/// The length of `vector` over a power of two that brings its largest lane near 1, and that power.
/// Squares of such lanes neither overflow nor underflow to any effect.
fn measure(vector: impl Iterator<Item = Wide> + Clone) -> (Wide, i32) {
    let largest = vector.clone().fold(0.0, |largest, lane| lane.rounded().abs().max(largest));
    let power = libm::frexp(largest).1;
    let squares = vector.map(|lane| lane.scale(-power) * lane.scale(-power));
    (squares.fold(Wide::from(0.0), |sum, square| sum + square).sqrt(), power)
}

fn length(vector: impl Iterator<Item = Wide> + Clone) -> f64 {
    let (length, power) = measure(vector);
    libm::scalbn(length.rounded(), power)
}

fn normalized(vector: &[f64]) -> impl Iterator<Item = f64> {
    let (length, power) = measure(vector.iter().map(|&lane| lane.into()));
    vector.iter().map(move |&lane| {
        let (significand, own) = libm::frexp(lane);
        libm::scalbn((Wide::from(significand) / length).rounded(), own - power)
    })
}

fn lengths(rules: &mut Registry) {
    rules
        .on(Glsl::Length, "length-const")
        .also([Cl::length, Cl::fast_length])
        .doc("√(a · a), with no overflow on the way")
        .evaluate(1, |c| c.result([length(c.row::<f64>(0)?.iter().map(|&lane| lane.into()))]));
    rules
        .on(Glsl::Distance, "distance-const")
        .also([Cl::distance, Cl::fast_distance])
        .doc("the length of a - b")
        .evaluate(2, |c| {
            let [a, b] = c.vectors::<f64, 2>()?;
            c.result([length(a.iter().zip(&b).map(|(&a, &b)| Wide::from(a) - b))])
        });
    rules.on(Glsl::Normalize, "normalize-const").doc("a divided by its length").evaluate(1, |c| {
        let vector = c.row::<f64>(0)?;
        undefined_if(vector.iter().all(|&lane| lane == 0.0), "a zero vector has no direction")?;
        c.result(normalized(&vector))
    });
    rules
        .on(Cl::normalize, "normalize-opencl-const")
        .also([Cl::fast_normalize])
        .doc("a divided by its length; zero stays, and infinite lanes count as ±1 and the others as ±0")
        .evaluate(1, |c| {
            let mut vector = c.row::<f64>(0)?;
            if vector.iter().any(|lane| lane.is_infinite()) {
                vector
                    .iter_mut()
                    .for_each(|lane| *lane = if lane.is_infinite() { lane.signum() } else { 0.0 * *lane });
            }
            if vector.iter().all(|&lane| lane == 0.0) {
                c.result(vector)
            } else {
                c.result(normalized(&vector))
            }
        });
}

fn difference(a: Row<Float>, b: Row<Float>) -> impl Iterator<Item = Float> {
    a.into_iter().zip(b).map(|(a, b)| a - b)
}

fn directions(rules: &mut Registry) {
    rules.on(Glsl::Cross, "cross-const").also([Cl::cross]).doc("a × b; a fourth lane is +0").evaluate(
        2,
        |c| {
            let [a, b] = c.vectors::<Float, 2>()?;
            let ([_, _, _, rest @ ..], lane) = (&a[..], |i: usize, j: usize| a[i] * b[j] - b[i] * a[j])
            else {
                return Err(Reason::TYPES);
            };
            c.result([lane(1, 2), lane(2, 0), lane(0, 1)].into_iter().chain(rest.iter().map(|w| w.like(0.0))))
        },
    );
    rules.on(Glsl::FaceForward, "faceforward-const").doc("n if r · i < 0, and otherwise -n").evaluate(
        3,
        |c| {
            let [normal, incident, reference] = c.vectors::<Float, 3>()?;
            let is_facing = dot(&reference, &incident)?.to_f64() < 0.0;
            c.result(normal.into_iter().map(|lane| if is_facing { lane } else { -lane }))
        },
    );
    rules.on(Glsl::Reflect, "reflect-const").doc("i - 2 * (n · i) * n").evaluate(2, |c| {
        let [incident, normal] = c.vectors::<Float, 2>()?;
        let along = dot(&normal, &incident)?;
        c.result(difference(incident, scaled(&normal, along.like(2.0) * along)))
    });
    rules
        .on(Glsl::Refract, "refract-const")
        .doc("η * i - (η * (n · i) + √k) * n, with k = 1 - η * η * (1 - (n · i)²); zero if k < 0")
        .evaluate(3, |c| {
            let [incident, normal] = c.vectors::<Float, 2>()?;
            let along = dot(&normal, &incident)?;
            let (eta, one) = (along.convert(c.row::<Float>(2)?[0]), along.like(1.0));
            match one - eta * eta * (one - along * along) {
                k if k.to_f64() < 0.0 => c.result(normal.iter().map(|_| 0.0)),
                k => c.result(difference(scaled(&incident, eta), scaled(&normal, eta * along + k.sqrt()))),
            }
        });
}

/// A square matrix, by columns.
struct Square(Vec<Row<Wide>>);

impl Square {
    fn read(c: &Constants<'_>) -> Result<(Square, Float), Reason> {
        let columns = c.matrix(0)?;
        let widen = |column: &Row<Float>| column.iter().map(|lane| lane.to_f64().into()).collect();
        let is_square = columns[0].len() == columns.len();
        if is_square {
            Ok((Square(columns.iter().map(widen).collect()), columns[0][0]))
        } else {
            Err(Reason::TYPES)
        }
    }

    fn without(&self, column: usize, row: usize) -> Square {
        let mut columns = self.0.clone();
        columns.remove(column);
        columns.iter_mut().for_each(|lanes| _ = lanes.remove(row));
        Square(columns)
    }

    fn cofactor(&self, column: usize, row: usize) -> Wide {
        let minor = self.without(column, row).determinant();
        if (column + row).is_multiple_of(2) { minor } else { -minor }
    }

    fn determinant(&self) -> Wide {
        let terms = (0..self.0.len()).map(|column| self.0[column][0] * self.cofactor(column, 0));
        terms.reduce(|sum, term| sum + term).unwrap_or(Wide::ONE)
    }

    /// What the determinant would be if none of its terms cancelled.
    fn magnitude(&self) -> Wide {
        let terms =
            (0..self.0.len()).map(|column| self.0[column][0].abs() * self.without(column, 0).magnitude());
        terms.reduce(|sum, term| sum + term).unwrap_or(Wide::ONE)
    }
}

fn matrices(rules: &mut Registry) {
    rules
        .on(Glsl::Determinant, "determinant-const")
        .doc("the determinant")
        .evaluate(1, |c| c.result([Square::read(c)?.0.determinant().rounded()]));
    rules
        .on(Glsl::MatrixInverse, "inverse-const")
        .doc("the inverse, unless the matrix is nearly singular")
        .evaluate(1, |c| {
            let (matrix, element) = Square::read(c)?;
            let (determinant, magnitude) = (matrix.determinant(), matrix.magnitude().rounded());
            // It is nearly singular if rounding its elements could make it so.
            let one = element.like(1.0);
            let epsilon = one.with_bits(one.bits() + 1).to_f64() - 1.0;
            let is_regular = determinant.rounded().abs() > epsilon * magnitude;
            undefined_if(!is_regular, "the matrix is singular, or nearly so")?;
            let size = matrix.0.len();
            let entry =
                |column, row| element.nearest((matrix.cofactor(row, column) / determinant + 0.0).rounded());
            c.matrix_result((0..size).map(|column| (0..size).map(move |row| entry(column, row))))
        });
}
