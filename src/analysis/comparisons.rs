//! Comparisons, as the sets of orderings for which they hold.

use std::cmp::Ordering;

use spirv::Op;

bitflags::bitflags! {
    /// A set of the ways in which one number can lie to another.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct Order: u8 {
        const LT = 1;
        const EQ = 2;
        const GT = 4;
        /// One of them is NaN.
        const UNORDERED = 8;
        const LE = 1 | 2;
        const NE = 1 | 4;
        const GE = 2 | 4;
        const ORDERED = 1 | 2 | 4;
    }
}

impl Order {
    pub fn of(ordering: Option<Ordering>) -> Order {
        match ordering {
            Some(Ordering::Less) => Order::LT,
            Some(Ordering::Equal) => Order::EQ,
            Some(Ordering::Greater) => Order::GT,
            None => Order::UNORDERED,
        }
    }

    /// The ways in which numbers from two closed ranges can lie.
    pub fn between<T: Ord>((a_low, a_high): (T, T), (b_low, b_high): (T, T)) -> Order {
        let mut possible = Order::empty();
        possible.set(Order::LT, a_low < b_high);
        possible.set(Order::EQ, a_low <= b_high && b_low <= a_high);
        possible.set(Order::GT, a_high > b_low);
        possible
    }

    /// How the other lies to the one.
    pub fn reversed(self) -> Order {
        if self.contains(Order::LT) == self.contains(Order::GT) { self } else { self ^ Order::NE }
    }

    /// Whether this holds, if that is the same in all `possible` cases.
    pub fn decide(self, possible: Order) -> Option<bool> {
        (self.contains(possible) || !self.intersects(possible)).then_some(self.contains(possible))
    }

    pub const fn or_unordered(self) -> Order {
        self.union(Order::UNORDERED)
    }
}

/// That one integer lies so to another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Comparison {
    pub order: Order,
    /// `None` if the order is the same either way.
    pub is_signed: Option<bool>,
}

impl Comparison {
    /// What holds of the first operand of `op` when that gives `outcome`.
    pub fn of(op: Op, outcome: bool) -> Option<Self> {
        use Op::*;
        let order = match op {
            IEqual => Order::EQ,
            INotEqual => Order::NE,
            ULessThan | SLessThan => Order::LT,
            UGreaterThan | SGreaterThan => Order::GT,
            ULessThanEqual | SLessThanEqual => Order::LE,
            UGreaterThanEqual | SGreaterThanEqual => Order::GE,
            _ => return None,
        };
        let is_signed = matches!(op, SLessThan | SGreaterThan | SLessThanEqual | SGreaterThanEqual);
        Some(Comparison {
            order: if outcome { order } else { Order::ORDERED - order },
            is_signed: (!matches!(op, IEqual | INotEqual)).then_some(is_signed),
        })
    }
}
