//! The values that inputs take.

use crate::interp::math::float::{self, NEAREST};
use crate::interp::memory::Address;
use crate::interp::value::{Scalar, mix, pick};
use crate::ir::{FloatFormat, Module, Type, literal_bits};

/// A stream of random choices, the same on every host.
pub(super) struct Dice(pub u64);

impl Dice {
    pub fn roll(&mut self) -> u64 {
        self.0 = mix(self.0, 1);
        self.0
    }

    pub fn one_in(&mut self, count: u64) -> bool {
        self.roll().is_multiple_of(count)
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        pick(self.roll(), choices)
    }

    /// One of `choices`, if there are any.
    pub fn choose<'a, T>(&mut self, choices: &'a [T]) -> Option<&'a T> {
        choices.get(self.roll().checked_rem(choices.len() as u64)? as usize)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Integers {
    /// Sizes and divisors that keep loops short.
    Positive,
    /// Indices and flags.
    Small,
    /// Sizes that are seldom equal.
    Medium,
    /// Strides that keep rows apart, and outlast a division by the size of a block.
    Large,
    /// Sizes that fill whole tiles.
    Round,
    /// Sizes that pass every test for a fast path.
    Aligned,
    /// The module's own constants and their neighbours, which meet its comparisons.
    Quoted,
    /// Edge values and random bits.
    Any,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Floats {
    Unit,
    Signed,
    /// Of many magnitudes, and the module's own constants.
    Wide,
    /// Zeros, denormals, infinities and NaNs among the rest.
    Any,
}

/// The kinds of value to draw.
#[derive(Clone, Copy, Debug)]
pub(super) struct Style {
    /// For push constants, stage inputs and arguments, which tend to steer.
    parameters: Integers,
    /// For what buffers and images hold.
    data: Integers,
    floats: Floats,
}

impl Style {
    /// How many [`Self::numbered`] gives.
    pub const COUNT: usize = 12;

    pub fn numbered(number: usize) -> Self {
        use {Floats as F, Integers::*};
        const STYLES: [(Integers, Integers, Floats); Style::COUNT] = [
            (Positive, Positive, F::Unit),
            (Round, Any, F::Signed),
            (Small, Small, F::Signed),
            (Any, Any, F::Any),
            (Aligned, Small, F::Unit),
            (Quoted, Quoted, F::Wide),
            (Positive, Any, F::Signed),
            (Small, Small, F::Any),
            (Positive, Small, F::Wide),
            (Quoted, Any, F::Unit),
            (Medium, Any, F::Signed),
            (Medium, Medium, F::Unit),
        ];
        let (parameters, data, floats) = STYLES[number % Self::COUNT];
        Style { parameters, data, floats }
    }

    /// One for inputs that do not steer. It mostly avoids what hides a difference, such as zeros and NaNs.
    pub fn revealing(dice: &mut Dice) -> Self {
        use {Floats as F, Integers::*};
        Style {
            parameters: dice.pick(&[Large, Large, Large, Medium, Medium, Positive]),
            data: dice.pick(&[Any, Any, Any, Any, Medium, Small]),
            floats: dice.pick(&[F::Signed, F::Signed, F::Signed, F::Unit, F::Unit, F::Wide, F::Wide, F::Any]),
        }
    }
}

/// Which way to change an integer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Lean {
    Down,
    Up,
    Anywhere,
}

/// Makes values for one module.
pub(super) struct Palette {
    /// The numbers that the module mentions.
    integers: Vec<u64>,
    floats: Vec<f64>,
    /// Whether to leave out infinities, NaNs and denormals.
    is_tame: bool,
}

impl Palette {
    pub fn new(module: &Module, is_tame: bool) -> Self {
        let mut palette = Palette { integers: vec![0], floats: vec![0.0], is_tame };
        for inst in module.instructions().map(|inst| module.inst(inst)).filter(|inst| !inst.is_opaque()) {
            match (inst.op(), module.ty(inst.ty())) {
                (spirv::Op::Constant, Type::Float(format)) => {
                    palette.floats.push(float::decode(format, literal_bits(inst.operands())));
                }
                (spirv::Op::Constant, _) => palette.integers.push(literal_bits(inst.operands())),
                (spirv::Op::Switch, _) => palette.integers.extend(inst.cases().map(|(literal, _)| literal)),
                _ => {}
            }
        }
        palette
    }

    /// The value in this style that `random` selects.
    pub fn draw(&self, style: Style, random: u64, scalar: Scalar, is_data: bool) -> u64 {
        let bits = match scalar {
            Scalar::Bool | Scalar::Handle => random,
            // Well aligned, and far from any other.
            Scalar::Pointer => Address(random).offset() >> 21 << 20,
            // Narrow data is packed weights or colours, and never a count.
            Scalar::Int(..=16) if is_data => self.integer(Integers::Any, random, scalar),
            Scalar::Int(_) => {
                self.integer(if is_data { style.data } else { style.parameters }, random, scalar)
            }
            Scalar::Float(format) => self.float(style.floats, random, format),
        };
        bits & scalar.mask()
    }

    /// A value to try in place of `bits`.
    pub fn vary(&self, bits: u64, scalar: Scalar, lean: Lean, dice: &mut Dice) -> u64 {
        let random = dice.roll();
        // Each number of digits is as likely as any other.
        let size = 1 + (random >> 8) % (4 << (random % 12));
        let varied = match (scalar, lean) {
            // No loop of a run is that long.
            (Scalar::Int(_), Lean::Down) if bits >> 16 > 0 => size % 64,
            (Scalar::Int(_), Lean::Down) => dice.pick(&[0, 0, 1, 2, bits / 2, bits / 8, size % bits.max(1)]),
            (Scalar::Int(_), Lean::Up) => {
                let round = (size.next_power_of_two() - 1) & !bits;
                bits.wrapping_add(dice.pick(&[
                    1,
                    bits,
                    bits.wrapping_mul(3),
                    size,
                    size,
                    round + 1,
                    round + 1,
                ]))
            }
            (Scalar::Int(_), Lean::Anywhere) if !dice.one_in(4) => {
                return self.vary(bits, scalar, dice.pick(&[Lean::Down, Lean::Up, Lean::Up]), dice);
            }
            (Scalar::Int(_), _) => {
                let kind = dice.pick(&[Integers::Quoted, Integers::Quoted, Integers::Small, Integers::Any]);
                self.integer(kind, random, scalar)
            }
            _ => self.draw(Style::numbered(dice.roll() as u16 as usize), random, scalar, false),
        };
        varied & scalar.mask()
    }

    fn integer(&self, kind: Integers, random: u64, scalar: Scalar) -> u64 {
        let (choice, random, top) = (random % 8, mix(random, 0), scalar.mask() / 2 + 1);
        match (kind, choice) {
            (Integers::Positive, _) => pick(random, &[1, 1, 2, 2, 3, 4]),
            (Integers::Small, _) => pick(random, &[0, 0, 1, 1, 1, 2, 2, 3]),
            (Integers::Medium, _) => 1 + random % (8 << (choice / 2)),
            (Integers::Large, _) => (1 + random % 512) << (2 * (choice / 2)),
            (Integers::Round, _) => pick(random, &[1, 2, 4, 8, 16, 32, 32, 64, 64, 128, 256, 256, 512]),
            (Integers::Aligned, _) => pick(random, &[256, 256, 512]),
            (Integers::Quoted, _) => {
                pick(random, &self.integers).wrapping_add_signed(pick(choice, &[0, 0, 0, 0, 0, 0, 1, -1]))
            }
            (Integers::Any, 0) => pick(random, &[0, 1, u64::MAX, top, top - 1]),
            (Integers::Any, 1) => (random % 64).wrapping_sub(32),
            (Integers::Any, _) => random,
        }
    }

    fn float(&self, kind: Floats, random: u64, format: FloatFormat) -> u64 {
        let (choice, random) = (random % 8, mix(random, 0));
        let unit = ((random >> 11) + 1) as f64 / (1_u64 << 53) as f64;
        let sign = if random & 1 == 0 { 1.0 } else { -1.0 };
        let x = match (kind, choice) {
            (Floats::Unit, _) => unit,
            (Floats::Signed, _) => sign * 2.0 * unit,
            (Floats::Any, 0 | 1) => sign * pick(random >> 1, &[0.0, 0.0, 1.0, 0.5, 2.0]),
            (Floats::Any, 2) if !self.is_tame => {
                let largest = float::largest(format);
                return pick(random >> 1, &[1, largest, largest + 1, float::nan(format)])
                    | ((random & 1) * float::sign_bit(format));
            }
            (Floats::Any, 3) if !self.is_tame => return random,
            (Floats::Wide, 0 | 1) => pick(random, &self.floats),
            (Floats::Wide | Floats::Any, _) => sign * libm::scalbn(unit, (random >> 1 & 15) as i32 - 6),
        };
        float::encode(format, x, NEAREST)
    }
}
