//! Loops. Each counts a few trips, in a counter that its body can read but not change.

use spirv_fold::spirv::{LoopControl, Op, StorageClass};

use super::builder::{Builder, Id, Value};
use super::control::Exits;
use super::themes::Theme;
use super::types::{BOOL, Kind, Shape, Type, U32};

/// The most trips that a loop takes, and how often a statement may run in one call.
pub const MAX_TRIPS: u32 = 5;
pub const MAX_REPEATS: u32 = MAX_TRIPS.pow(3);

/// Where a loop tests its counter.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    /// `for`, in the header.
    Header,
    /// `for`, in a block after the header, as glslang has it.
    OwnBlock,
    /// `for (;;) { if (done) break; ... }`
    Break,
    /// `do ... while`
    BackEdge,
    /// `do ... while`, in one block.
    OneBlock,
    /// `do ... while (false)`
    NeverBack,
    /// `for (;;) { ...; break; }`, where a `continue` still counts.
    AlwaysBreaks,
}

struct Counter {
    shape: Shape,
    first: i64,
    start: Id,
    step: i64,
    end: Id,
}

impl Builder<'_> {
    fn counter(&mut self) -> Counter {
        let shape = self.choose.integer(1);
        let step = self.choose.pick(&[1, 1, 2, -1, -3]);
        let lowest = if shape.kind == Kind::Signed { -2 } else { 12 * i64::from(step < 0) };
        let first = lowest + self.choose.pick(&[0, 2, 0, 1]);
        let start = self.splat(shape, first as u64);
        let end = if self.choose.one_in(2) {
            let source = self.choose.pick(&[Self::specialized, Self::input, Self::load]);
            let operands = [source(self, &shape.into()), self.splat(shape, 3)];
            let operands = [self.op(Op::BitwiseAnd, shape, &operands), self.splat(shape, step as u64)];
            let distance = self.op(Op::IMul, shape, &operands);
            self.op(Op::IAdd, shape, &[start, distance])
        } else {
            let trips = self.choose.pick(&[2, 0, 1, 3]);
            self.splat(shape, (first + trips * step) as u64)
        };
        Counter { shape, first, start, step, end }
    }

    /// Tests the counter's value `now`, and returns that with the targets in the matching order.
    /// Only a test that sees every value, from the first on, may ask for equality.
    fn test(&mut self, counter: &Counter, now: Id, sees_all: bool, [on, out]: [Id; 2]) -> (Id, [Id; 2]) {
        use Op::*;
        let [less, at_most, at_least] = match counter.shape.kind {
            Kind::Signed => [SLessThan, SLessThanEqual, SGreaterThanEqual],
            _ => [ULessThan, ULessThanEqual, UGreaterThanEqual],
        };
        let tests = [
            (less, [on, out]),
            (at_least, [out, on]),
            (at_most, [on, out]),
            (INotEqual, [on, out]),
            (IEqual, [out, on]),
        ];
        let (op, targets) = self.choose.pick(&tests[..if sees_all { 5 } else { 3 }]);
        let operands = if counter.step > 0 { [now, counter.end] } else { [counter.end, now] };
        (self.op(op, BOOL, &operands), targets)
    }

    pub fn repetition(&mut self) {
        use Form::*;
        if self.function.repeats * MAX_TRIPS > MAX_REPEATS {
            return;
        }
        let form = self.choose.pick(&[
            Header,
            OwnBlock,
            Break,
            BackEdge,
            OneBlock,
            NeverBack,
            AlwaysBreaks,
            OwnBlock,
        ]);
        let control = self.choose.pick(&[
            LoopControl::NONE,
            LoopControl::UNROLL,
            LoopControl::NONE,
            LoopControl::DONT_UNROLL,
        ]);
        let counter = self.counter();
        let shape = counter.shape;
        let variable =
            self.choose.one_in(2).then(|| self.variable(StorageClass::Function, &shape.into(), None).id);
        if let Some(variable) = variable {
            self.emit(Op::Store, &[variable, counter.start]);
        }
        let theme = if form == OneBlock { Theme::Plain } else { self.theme() };
        let carried: Vec<(Type, Id)> = (0..self.choose.below(3))
            .map(|_| {
                let ty = match self.choose.below(4) {
                    2 => self.choose.any_type(),
                    3 => self.aggregate_type(),
                    _ => U32.into(),
                };
                (ty.clone(), self.operand(ty))
            })
            .collect();

        let [header, body, continuing, merge] = [(); 4].map(|()| self.fresh());
        let continuing = if form == OneBlock { header } else { continuing };
        self.jump(header);
        let before = self.label(header)[0].0;
        self.function.repeats *= MAX_TRIPS;
        let carried: Vec<_> =
            carried.into_iter().map(|(ty, first)| self.open_phi(ty, first, before)).collect();
        let counter_phi = variable.is_none().then(|| self.open_phi(shape.into(), counter.start, before));
        let now = match &counter_phi {
            Some((value, _)) => value.id,
            None => self.op(Op::Load, shape, variable.as_slice()),
        };
        let scope = &mut self.function.scope.values;
        scope.push(Value { id: now, ty: shape.into() });
        scope.extend(carried.iter().map(|(value, _)| value.clone()));
        let in_header = self.function.scope.clone();

        let loop_merge = [merge, continuing, control.bits()];
        if form == OneBlock {
            self.simple_statement();
        } else {
            self.enter(form, &counter, now, body, loop_merge);
            self.begin(body, &in_header);
            let exits = Exits { selection: None, switch: None, ..self.function.exits };
            let inner = Exits { innermost_loop: Some([merge, continuing]), ..exits };
            let outer = std::mem::replace(&mut self.function.exits, inner);
            self.start_trip(&theme, (now, shape), counter.first);
            if self.function.block.is_some() && self.choose.one_in(4) {
                self.ranged(now, shape);
            }
            self.body(inner);
            self.function.exits = outer;
            self.jump(if form == AlwaysBreaks { merge } else { continuing });
            if self.begin(continuing, &in_header) && self.choose.one_in(3) {
                self.body(Exits { innermost_loop: None, is_continuing: true, ..exits });
            }
        }

        let step = self.splat(shape, counter.step as u64);
        let next = self.op(Op::IAdd, shape, &[now, step]);
        match counter_phi {
            Some((_, at)) => self.close_phi(at, next),
            None => self.emit(Op::Store, &[variable.as_slice(), &[next]].concat()),
        }
        for (value, at) in &carried {
            let has_words = !value.ty.members().is_empty() && !value.ty.paths_to(&U32.into()).is_empty();
            let next = match self.choose.below(4) {
                0 | 1 if has_words => self.updated(value),
                3 => value.id,
                _ => self.operand(&value.ty),
            };
            self.close_phi(*at, next);
        }
        let back_edge = match form {
            BackEdge | OneBlock => Some(self.test(&counter, next, false, [header, merge])),
            NeverBack => Some((self.splat(BOOL, 0), [header, merge])),
            _ => None,
        };
        if form == OneBlock {
            self.emit(Op::LoopMerge, &loop_merge);
        }
        match back_edge {
            Some((condition, targets)) => self.branch(condition, targets),
            None => self.jump(header),
        }
        self.function.repeats /= MAX_TRIPS;
        self.merge(merge, &in_header);
        self.end_theme(theme);
    }

    /// Ends the header, and leads to `body`.
    fn enter(&mut self, form: Form, counter: &Counter, now: Id, body: Id, loop_merge: [u32; 3]) {
        let merge = loop_merge[0];
        if form == Form::Header {
            let (condition, targets) = self.test(counter, now, true, [body, merge]);
            self.emit(Op::LoopMerge, &loop_merge);
            return self.branch(condition, targets);
        }
        self.emit(Op::LoopMerge, &loop_merge);
        if matches!(form, Form::BackEdge | Form::NeverBack) {
            return self.jump(body);
        }
        let tester = self.fresh();
        self.jump(tester);
        self.label(tester);
        let out = if form == Form::Break { self.fresh() } else { merge };
        let (condition, targets) = self.test(counter, now, true, [body, out]);
        if form == Form::Break {
            self.emit(Op::SelectionMerge, &[body, 0]);
        }
        self.branch(condition, targets);
        if form == Form::Break {
            self.label(out);
            self.jump(merge);
        }
    }

    /// A phi in a loop header, and where in the code its entry for the back edge goes.
    fn open_phi(&mut self, ty: Type, first: Id, before: Id) -> (Value, usize) {
        let id = self.op(Op::Phi, &ty, &[first, before, 0, 0]);
        (Value { id, ty }, self.function.code.0.len() - 2)
    }

    fn close_phi(&mut self, at: usize, next: Id) {
        let block = self.function.block.expect("a continue construct has no way out");
        self.function.code.0[at..at + 2].copy_from_slice(&[next, block]);
    }
}
