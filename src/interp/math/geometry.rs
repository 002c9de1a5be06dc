//! Functions of whole vectors and matrices. A matrix is its columns, one after another.
//!
//! The core products round each step and sum from left to right. The other formulas are loose:
//! they keep `f64` precision until the end.

use super::float::Exact;
use super::{Alu, Fault, Lane, Vector, defined_if};

type Floats = Vector<f64>;

/// The product of a matrix with `rows` rows and another. Every core product is one of these.
pub(super) fn product(a: &mut Alu<'_>, operands: &[Vector], rows: usize) -> Result<Vector, Fault> {
    let [left, right] = a.vectors(operands);
    let inner = left.len().checked_div(rows).filter(|&inner| inner > 0).ok_or(Fault::ILL_TYPED)?;
    let mut result = Vector::new();
    for column in right.chunks(inner) {
        for row in 0..rows {
            let mut sum = a.step(Exact::Mul(left[row], column[0]));
            for (at, &y) in column.iter().enumerate().skip(1) {
                let term = a.step(Exact::Mul(left[at * rows + row], y));
                sum = a.step(Exact::Add(sum, term));
            }
            result.push(a.float(sum)?);
        }
    }
    Ok(result)
}

impl Alu<'_> {
    fn dot(&mut self, x: &[f64], y: &[f64]) -> f64 {
        x.iter().zip(y).fold(-0.0, |sum, (x, y)| {
            let term = self.loose(x * y);
            self.loose(sum + term)
        })
    }

    /// `x * y - z * w`
    fn difference_of_products(&mut self, [x, y, z, w]: [f64; 4]) -> f64 {
        self.loose(x * y) - self.loose(z * w)
    }

    /// The results of a formula, in which the sign of a zero depends on the order of the steps.
    fn results(&mut self, values: impl IntoIterator<Item = f64>) -> Result<Vector, Fault> {
        let result = |x| {
            let x = self.noise.flip_zero(x);
            self.approximate(x)
        };
        values.into_iter().map(result).collect()
    }

    /// `x` divided by a power of two, its length, and that power: no square overflows or vanishes.
    fn scaled(&mut self, x: &[f64]) -> (Floats, f64, i32) {
        let (_, exponent) = libm::frexp(x.iter().fold(0.0, |most, x| libm::fmax(most, x.abs())));
        let scaled: Floats = x.iter().map(|&x| libm::scalbn(x, -exponent)).collect();
        let length = libm::sqrt(self.dot(&scaled, &scaled));
        (scaled, length, exponent)
    }

    fn length(&mut self, x: &[f64]) -> Result<Vector, Fault> {
        let (_, length, exponent) = self.scaled(x);
        Ok([self.approximate(libm::scalbn(length, exponent))?][..].into())
    }

    /// `x` with length one.
    pub(super) fn unit(&mut self, x: &[f64]) -> Result<Vector, Fault> {
        let (scaled, length, _) = self.scaled(x);
        scaled.iter().map(|x| self.approximate(x / length)).collect()
    }

    /// The determinant of the `size` by `size` matrix `m`, by expansion along its first column.
    fn determinant(&mut self, m: &[f64], size: usize) -> f64 {
        match *m {
            [x] => x,
            _ => (0..size).fold(-0.0, |sum, row| {
                let term = m[row] * self.cofactor(m, size, 0, row);
                sum + self.loose(term)
            }),
        }
    }

    fn cofactor(&mut self, m: &[f64], size: usize, column: usize, row: usize) -> f64 {
        let minor: Floats =
            (0..m.len()).filter(|at| at / size != column && at % size != row).map(|at| m[at]).collect();
        let determinant = self.determinant(&minor, size - 1);
        if (column + row).is_multiple_of(2) { determinant } else { -determinant }
    }
}

pub(super) fn length(a: &mut Alu<'_>, operands: &[Vector]) -> Result<Vector, Fault> {
    let [x] = a.vectors(operands);
    a.length(&x)
}

pub(super) fn distance(a: &mut Alu<'_>, operands: &[Vector]) -> Result<Vector, Fault> {
    let [x, y] = a.vectors(operands);
    a.length(&x.iter().zip(y).map(|(x, y)| x - y).collect::<Floats>())
}

/// The fourth component, which OpenCL allows, is zero.
pub(super) fn cross(a: &mut Alu<'_>, operands: &[Vector]) -> Result<Vector, Fault> {
    let [x, y] = a.vectors(operands);
    if x.len() < 3 || y.len() < 3 {
        return Err(Fault::ILL_TYPED);
    }
    let values = [(1, 2), (2, 0), (0, 1)].map(|(i, j)| a.difference_of_products([x[i], y[j], x[j], y[i]]));
    let mut result = a.results(values)?;
    result.resize(x.len(), 0);
    Ok(result)
}

pub(super) fn face_forward(a: &mut Alu<'_>, operands: &[Vector]) -> Result<Vector, Fault> {
    let [normal, incident, reference] = a.vectors(operands);
    let sign = if a.dot(&reference, &incident) < 0.0 { 1.0 } else { -1.0 };
    normal.iter().map(|n| a.float(sign * n)).collect()
}

pub(super) fn reflect(a: &mut Alu<'_>, operands: &[Vector]) -> Result<Vector, Fault> {
    let [incident, normal] = a.vectors(operands);
    let twice = 2.0 * a.dot(&normal, &incident);
    let values: Floats = incident.iter().zip(normal).map(|(i, n)| i - a.loose(twice * n)).collect();
    a.results(values)
}

pub(super) fn refract(a: &mut Alu<'_>, operands: &[Vector]) -> Result<Vector, Fault> {
    let [incident, normal, eta] = a.vectors(operands);
    let eta = *eta.first().ok_or(Fault::ILL_TYPED)?;
    let cosine = a.dot(&normal, &incident);
    let sine_squared = 1.0 - a.loose(cosine * cosine);
    let k = 1.0 - a.loose(eta * eta * sine_squared);
    if k < 0.0 {
        return Ok(Vector::from_elem(0, incident.len()));
    }
    let scale = a.loose(eta * cosine) + a.loose(libm::sqrt(k));
    let values: Floats =
        incident.iter().zip(normal).map(|(&i, n)| a.difference_of_products([eta, i, scale, n])).collect();
    a.results(values)
}

fn square(a: &mut Alu<'_>, operands: &[Vector]) -> Result<(Floats, usize), Fault> {
    let [m] = a.vectors(operands);
    let size = (2..=4).find(|size| size * size == m.len()).ok_or(Fault::ILL_TYPED)?;
    Ok((m, size))
}

pub(super) fn determinant(a: &mut Alu<'_>, operands: &[Vector]) -> Result<Vector, Fault> {
    let (m, size) = square(a, operands)?;
    let determinant = a.determinant(&m, size);
    a.results([determinant])
}

pub(super) fn inverse(a: &mut Alu<'_>, operands: &[Vector]) -> Result<Vector, Fault> {
    let (m, size) = square(a, operands)?;
    let determinant = a.determinant(&m, size);
    defined_if(determinant != 0.0)?;
    let values: Floats =
        (0..m.len()).map(|at| a.cofactor(&m, size, at % size, at / size) / determinant).collect();
    a.results(values)
}

pub(super) fn smooth_step(a: &mut Alu<'_>) -> Lane {
    let [low, high, x] = a.floats();
    defined_if(low < high && !x.is_nan())?;
    let t = a.loose((x - low) / (high - low));
    defined_if(!t.is_nan())?;
    match t {
        ..=0.0 => a.float(0.0),
        1.0.. => a.float(1.0),
        _ => a.approximate(t * t * (3.0 - 2.0 * t)),
    }
}
