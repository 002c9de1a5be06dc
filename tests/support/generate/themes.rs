//! What real loops start each trip with. Random statements seldom do these things to a counter.

use spirv_fold::spirv::{GlslStd450Op as Gl, Op, StorageClass};

use super::builder::{Builder, Id, Value};
use super::memory::Pointer;
use super::types::{BOOL, Shape, Type, U32};

pub enum Theme {
    Plain,
    /// Switches on the counter's entry in a constant array.
    Interpreter(Pointer),
    /// Changes a part of an array or a struct that is declared before the loop.
    Aggregate(Pointer),
    /// Counts down a pair of words, and breaks at zero, as naga has every loop do.
    Bounded(Pointer),
    /// Compares the counter with a value at or next to those that it takes.
    Guard,
    /// Leaves the trip, the loop or the function on some condition.
    Exit,
}

fn words(length: u32) -> Type {
    Type::Array(Box::new(U32.into()), length)
}

impl Builder<'_> {
    /// An array or a struct that is made of words.
    pub fn aggregate_type(&mut self) -> Type {
        let pair = Type::Struct(vec![U32.into(); 2]);
        let nested = [Type::Struct(vec![U32.into(), words(2)]), Type::Array(pair.clone().into(), 2)];
        self.choose.pick([[words(4), pair], nested].as_flattened())
    }

    /// Chooses a theme, and declares what it needs before the loop.
    pub fn theme(&mut self) -> Theme {
        let class = self.choose.pick(&[StorageClass::Function, StorageClass::Private]);
        match self.choose.below(12) {
            0..4 => Theme::Plain,
            4..6 => Theme::Interpreter(self.opcodes(class)),
            6..8 => {
                let ty = self.aggregate_type();
                let (start, variable) = (self.operand(&ty), self.variable(class, &ty, None));
                self.emit(Op::Store, &[variable.id, start]);
                self.function.scope.pointers.push(variable.clone());
                Theme::Aggregate(variable)
            }
            8 => {
                let pair = U32.of_lanes(2);
                let halves = self.choose.pick(&[[u64::MAX; 2], [u64::MAX; 2], [0, 2], [1, 0], [0, 1]]);
                let halves = halves.map(|bits| self.splat(U32, bits));
                let (start, bound) = (
                    self.declare(Op::ConstantComposite, pair, &halves),
                    self.variable(class, &pair.into(), None),
                );
                self.emit(Op::Store, &[bound.id, start]);
                Theme::Bounded(bound)
            }
            9..11 => Theme::Guard,
            _ => Theme::Exit,
        }
    }

    /// An array of four small constants, some of which may be specialized.
    fn opcodes(&mut self, class: StorageClass) -> Pointer {
        let mut entries = [(); 4].map(|()| {
            let opcode = self.choose.below(4);
            self.splat(U32, opcode.into())
        });
        let table = if self.choose.one_in(3) {
            entries[1] = self.spec_constant(&U32.into());
            let ty = self.type_id(words(4));
            self.global(Op::SpecConstantComposite, ty, &entries)
        } else {
            self.declare(Op::ConstantComposite, words(4), &entries)
        };
        if self.choose.one_in(2) {
            return self.variable(class, &words(4), Some(table));
        }
        let variable = self.variable(class, &words(4), None);
        self.emit(Op::Store, &[variable.id, table]);
        variable
    }

    /// Starts a trip in which the counter, which is `first` on the first, is `now`.
    pub fn start_trip(&mut self, theme: &Theme, (now, shape): (Id, Shape), first: i64) {
        if !matches!(theme, Theme::Plain) {
            self.next_step();
        }
        match theme {
            Theme::Plain => {}
            Theme::Interpreter(table) => {
                let entry = self.word_by_counter(table, now, shape);
                let opcode = self.op(Op::Load, U32, &[entry]);
                self.switch_on(opcode, U32, Self::trace);
            }
            Theme::Aggregate(variable) => {
                let [from, to] = [(); 2].map(|()| self.word_by_counter(variable, now, shape));
                let old = self.op(Op::Load, U32, &[from]);
                let new = self.stirred(old);
                self.emit(Op::Store, &[to, new]);
            }
            Theme::Bounded(bound) => self.count_down(bound.id),
            Theme::Guard => {
                let mut near = || (first + i64::from(self.choose.below(9)) - 4) as u64;
                let [limit, bound] = [near(), near()].map(|bits| self.splat(shape, bits));
                let guarded = match self.choose.pick(&[None, None, Some(Gl::UMin), Some(Gl::SMax)]) {
                    Some(op) => self.glsl(op, shape, &[now, limit]),
                    None => now,
                };
                let condition = self.comparison(shape, [guarded, bound]);
                self.only_if(condition, Self::trace);
            }
            Theme::Exit => self.leave_if(),
        }
    }

    /// Shows what the loop has made of the theme's variable.
    pub fn end_theme(&mut self, theme: Theme) {
        if let (Theme::Aggregate(variable), Some(_)) = (theme, self.function.block) {
            self.observe_pointee(variable);
        }
    }

    /// Another word that depends on `word`.
    pub fn stirred(&mut self, word: Id) -> Id {
        let three = self.splat(U32, 3);
        let operands = [self.op(Op::IMul, U32, &[word, three]), self.operand(U32)];
        self.op(Op::IAdd, U32, &operands)
    }

    /// A pointer to a word of `variable`, with the counter for the index into each array.
    fn word_by_counter(&mut self, variable: &Pointer, now: Id, shape: Shape) -> Id {
        let counter = if shape.width == 32 { now } else { self.op(Op::UConvert, U32, &[now]) };
        let (mut operands, mut ty) = (vec![variable.id], variable.pointee.clone());
        for index in self.choose.pick(&ty.paths_to(&U32.into())) {
            operands.push(match ty {
                Type::Array(_, length) if !self.choose.one_in(4) => {
                    let mask = self.splat(U32, (length - 1).into());
                    self.op(Op::BitwiseAnd, U32, &[counter, mask])
                }
                _ => self.splat(U32, index.into()),
            });
            ty = ty.members().swap_remove(index as usize);
        }
        let pointer = self.pointer_type(variable.class, U32);
        self.emit_typed(Op::AccessChain, pointer, &operands)
    }

    /// `if (all(bound == 0)) break; bound -= uvec2(bound.y == 0, 1);`
    fn count_down(&mut self, bound: Id) {
        let pair = U32.of_lanes(2);
        let [zero, one] = [0, 1].map(|bits| self.splat(U32, bits));
        let operands = [self.op(Op::Load, pair, &[bound]), self.splat(pair, 0)];
        let are_zero = self.op(Op::IEqual, pair.bools(), &operands);
        let is_spent = self.op(Op::All, BOOL, &[are_zero]);
        let [merge, _] = self.function.exits.innermost_loop.expect("this is the body of a loop");
        self.only_if(is_spent, |this| this.jump(merge));
        let low = self.op(Op::CompositeExtract, U32, &[operands[0], 1]);
        let wraps = self.op(Op::IEqual, BOOL, &[low, zero]);
        let borrow = self.op(Op::Select, U32, &[wraps, one, zero]);
        let step = self.op(Op::CompositeConstruct, pair, &[borrow, one]);
        let rest = self.op(Op::ISub, pair, &[operands[0], step]);
        self.emit(Op::Store, &[bound, rest]);
    }

    /// `value`, an aggregate of words, with one word made of another.
    pub fn updated(&mut self, value: &Value) -> Id {
        let paths = value.ty.paths_to(&U32.into());
        let [from, to] = [(); 2].map(|()| self.choose.pick(&paths));
        let old = self.op(Op::CompositeExtract, U32, &[vec![value.id], from].concat());
        let new = self.stirred(old);
        self.op(Op::CompositeInsert, &value.ty, &[vec![new, value.id], to].concat())
    }
}
