//! Numbers of about 104 bits, as the sum of two `f64` (Dekker, "A floating-point technique for
//! extending the available precision", 1971).
//!
//! A function that is computed in these and then rounded is well within one ULP of an `f64`.

use std::ops::{Add, Div, Mul, Neg, Sub};

/// `high + low`, where `high` is that sum rounded. Zeros, infinities and NaNs act as in `f64`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Wide {
    high: f64,
    low: f64,
}

impl From<f64> for Wide {
    fn from(high: f64) -> Wide {
        Wide { high, low: 0.0 }
    }
}

impl Wide {
    pub const ONE: Wide = Wide::new(1.0, 0.0);
    pub const PI: Wide = Wide::new(std::f64::consts::PI, 1.2246467991473532e-16);
    pub const LN_2: Wide = Wide::new(std::f64::consts::LN_2, 2.3190468138462996e-17);

    pub const fn new(high: f64, low: f64) -> Wide {
        Wide { high, low }
    }

    /// The nearest `f64`.
    pub fn rounded(self) -> f64 {
        self.high
    }

    /// `estimate + correction`, exactly. A zero, infinite or NaN estimate may need none.
    fn corrected(estimate: f64, correction: f64) -> Wide {
        if correction == 0.0 || !correction.is_finite() || !estimate.is_finite() {
            return estimate.into();
        }
        Wide::sum(estimate, correction)
    }

    /// `a + b`, exactly.
    fn sum(a: f64, b: f64) -> Wide {
        let high = a + b;
        let b_part = high - a;
        Wide { high, low: if high.is_finite() { (a - (high - b_part)) + (b - b_part) } else { 0.0 } }
    }

    /// `self × 2^power`.
    pub fn scale(self, power: i32) -> Wide {
        Wide::corrected(libm::scalbn(self.high, power), libm::scalbn(self.low, power))
    }

    pub fn abs(self) -> Wide {
        if self.high.is_sign_negative() { -self } else { self }
    }

    pub fn sqrt(self) -> Wide {
        let root = libm::sqrt(self.high);
        Wide::corrected(root, (self - Wide::from(root) * root).high / (2.0 * root))
    }

    pub fn exp(self) -> Wide {
        if self.high.is_nan() || self.high.abs() > 750.0 {
            return libm::exp(self.high).into();
        }
        let power = libm::rint(self.high / Wide::LN_2.high);
        let rest = self - Wide::LN_2 * power;
        (1..=24).rfold(Wide::ONE, |sum, n| sum * rest / f64::from(n) + 1.0).scale(power as i32)
    }

    /// The logarithm of a positive, finite number: a Newton step from that of its significand.
    pub fn ln(self) -> Wide {
        let power = libm::rint(libm::log2(self.high));
        let significand = self.scale(-power as i32);
        let estimate = Wide::from(libm::log(significand.high));
        estimate + (significand * (-estimate).exp() - 1.0) + Wide::LN_2 * power
    }

    /// The sine and cosine of a number within ±π, by their series.
    pub fn sin_cos(self) -> (Wide, Wide) {
        let square = self * self;
        let series = |first: i32| {
            (0..22)
                .map(|n| f64::from(2 * n + first))
                .rfold(Wide::ONE, |sum, n| Wide::ONE - sum * square / (n * (n + 1.0)))
        };
        (series(2) * self, series(1))
    }
}

impl Neg for Wide {
    type Output = Wide;

    fn neg(self) -> Wide {
        Wide { high: -self.high, low: -self.low }
    }
}

impl<T: Into<Wide>> Add<T> for Wide {
    type Output = Wide;

    fn add(self, other: T) -> Wide {
        let other = other.into();
        let (highs, lows) = (Wide::sum(self.high, other.high), Wide::sum(self.low, other.low));
        let partial = Wide::corrected(highs.high, highs.low + lows.high);
        Wide::corrected(partial.high, partial.low + lows.low)
    }
}

impl<T: Into<Wide>> Sub<T> for Wide {
    type Output = Wide;

    fn sub(self, other: T) -> Wide {
        self.add(-other.into())
    }
}

impl<T: Into<Wide>> Mul<T> for Wide {
    type Output = Wide;

    fn mul(self, other: T) -> Wide {
        let other = other.into();
        let product = self.high * other.high;
        let error = libm::fma(self.high, other.high, -product);
        Wide::corrected(product, error + (self.high * other.low + self.low * other.high))
    }
}

impl<T: Into<Wide>> Div<T> for Wide {
    type Output = Wide;

    fn div(self, other: T) -> Wide {
        let other = other.into();
        let quotient = self.high / other.high;
        Wide::corrected(quotient, (self - other * quotient).high / other.high)
    }
}
