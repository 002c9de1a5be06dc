//! Vector and matrix products as scalar operations (§3.3.13).
//!
//! A sum starts from its first product, not from zero, and runs from first to last.

use spirv::{Decoration, Op};

use super::Rewrite;
use crate::fuzz::context::Context;
use crate::fuzz::edit::{Edit, require};
use crate::fuzz::fields::Descriptor;
use crate::fuzz::pick::Picker;
use crate::fuzz::values::Scalar;
use crate::grammar::Section;
use crate::ir::{Id, InstId, Type};

record! {
    /// Expands a product or transpose. The last instruction keeps the result id.
    ReplaceLinearAlgebra { instruction: Descriptor }
}

impl Rewrite for ReplaceLinearAlgebra {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        let is_linear = |op| op == Op::Transpose || (Op::VectorTimesScalar..=Op::Dot).contains(&op);
        Some(Self { instruction: pick.instruction(|inst| is_linear(inst.op()))? })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let cx = edit.cx;
        let point = cx.find(self.instruction)?;
        let inst = cx.inst(point);
        let result = Size::of(cx, inst.ty())?;
        let size =
            |operand| Size::of(cx, cx.module.type_of(operand)).filter(|size| size.scalar == result.scalar);
        let sizes: Vec<(u32, u32)> = inst
            .ids()
            .map(|operand| size(operand).map(|size| (size.columns, size.rows)))
            .collect::<Option<_>>()?;
        require(result_size(inst.op(), &sizes)? == (result.columns, result.rows))?;

        edit.seek(point);
        let carried = cx.decorations().of(cx.module, inst.result()).filter_map(|each| match each.kind? {
            kind
            @ (Decoration::RelaxedPrecision | Decoration::NoContraction | Decoration::FPFastMathMode) => {
                Some((kind, each.parameters, each.inst))
            }
            _ => None,
        });
        let mut expansion = Expansion { edit, result, carried: carried.collect() };
        let (a, b) = (inst.id(0), inst.ids().last()?);
        let (op, operands) = expansion.expand(inst.op(), a, b)?;
        if op == Op::CompositeConstruct {
            expansion.strip_arithmetic_decorations(inst.result());
        }
        edit.rewrite(cx.handle(point), op, &operands.iter().map(|id| id.0).collect::<Vec<_>>())
    }
}

/// A float scalar, vector or matrix type. A vector is one column.
#[derive(Clone, Copy)]
struct Size {
    scalar: Id,
    column: Id,
    columns: u32,
    rows: u32,
}

impl Size {
    fn of(cx: &Context<'_>, ty: Id) -> Option<Self> {
        let (column, columns) = match cx.module.ty(ty) {
            Type::Matrix { column, count: count @ 2..=4 } => (column, count),
            _ => (ty, 1),
        };
        let (Scalar::Float { .. }, rows) = cx.shape(column)? else { return None };
        Some(Size { scalar: cx.module.lanes(column).0, column, columns, rows })
    }
}

/// The columns and rows that `op` makes of operands with these, if they suit it.
fn result_size(op: Op, operands: &[(u32, u32)]) -> Option<(u32, u32)> {
    Some(match (op, operands) {
        (Op::Dot, &[a @ (1, 2..), b]) if a == b => (1, 1),
        (Op::VectorTimesScalar, &[a @ (1, 2..), (1, 1)])
        | (Op::MatrixTimesScalar, &[a @ (2.., 2..), (1, 1)]) => a,
        (Op::VectorTimesMatrix, &[(1, lanes), (columns @ 2.., rows @ 2..)]) if lanes == rows => (1, columns),
        (Op::MatrixTimesVector, &[(columns @ 2.., rows @ 2..), (1, lanes)]) if lanes == columns => (1, rows),
        (Op::MatrixTimesMatrix, &[(inner @ 2.., rows @ 2..), (columns @ 2.., depth)]) if inner == depth => {
            (columns, rows)
        }
        (Op::OuterProduct, &[(1, rows @ 2..), (1, columns @ 2..)]) => (columns, rows),
        (Op::Transpose, &[(columns @ 2.., rows @ 2..)]) => (rows, columns),
        _ => return None,
    })
}

struct Expansion<'e, 'a> {
    edit: &'e mut Edit<'a>,
    result: Size,
    /// The float decorations of the original: kind, parameters, and the instruction that states it.
    carried: Vec<(Decoration, &'a [u32], InstId)>,
}

impl Expansion<'_, '_> {
    /// Inserts all but the last instruction, and gives that one's opcode and operands.
    fn expand(&mut self, op: Op, a: Id, b: Id) -> Option<(Op, Vec<Id>)> {
        let Size { columns, rows, .. } = self.result;
        let members = match op {
            Op::Dot => {
                let products = self.each(self.count(a)?, |x, lane| {
                    let (a, b) = (x.extract(a, lane)?, x.extract(b, lane)?);
                    x.arithmetic(Op::FMul, a, b)
                })?;
                let (&last, rest) = products.split_last()?;
                return Some((Op::FAdd, vec![self.sum(rest)?, last]));
            }
            Op::VectorTimesScalar => self.scale(a, b)?,
            Op::MatrixTimesScalar => self.each(columns, |x, column| {
                let column = x.extract(a, column)?;
                let lanes = x.scale(column, b)?;
                x.column(&lanes)
            })?,
            Op::VectorTimesMatrix => {
                let (a, b) = (self.lanes(a)?, self.elements(b)?);
                b.iter().map(|column| self.dot(&a, column)).collect::<Option<_>>()?
            }
            Op::MatrixTimesVector => {
                let (a, b) = (self.elements(a)?, self.lanes(b)?);
                self.each(rows, |x, at| x.dot(&row(&a, at), &b))?
            }
            Op::MatrixTimesMatrix => {
                let (a, b) = (self.elements(a)?, self.elements(b)?);
                self.matrix(|x, column, at| x.dot(&row(&a, at), &b[column]))?
            }
            Op::OuterProduct => {
                let (a, b) = (self.lanes(a)?, self.lanes(b)?);
                self.matrix(|x, column, at| x.arithmetic(Op::FMul, a[at as usize], b[column]))?
            }
            _ => {
                let a = self.elements(a)?;
                self.matrix(|_, column, at| Some(a[at as usize][column]))?
            }
        };
        Some((Op::CompositeConstruct, members))
    }

    fn each<T>(&mut self, count: u32, mut make: impl FnMut(&mut Self, u32) -> Option<T>) -> Option<Vec<T>> {
        (0..count).map(|index| make(self, index)).collect()
    }

    /// The columns of the result, from the element for each column and row.
    fn matrix(&mut self, element: impl Fn(&mut Self, usize, u32) -> Option<Id>) -> Option<Vec<Id>> {
        self.each(self.result.columns, |x, column| {
            let lanes = x.each(x.result.rows, |x, row| element(x, column as usize, row))?;
            x.column(&lanes)
        })
    }

    fn count(&self, composite: Id) -> Option<u32> {
        let module = self.edit.module();
        module.member_count(module.type_of(composite)).map(|count| count as u32)
    }

    fn lanes(&mut self, vector: Id) -> Option<Vec<Id>> {
        self.each(self.count(vector)?, |x, lane| x.extract(vector, lane))
    }

    fn elements(&mut self, matrix: Id) -> Option<Vec<Vec<Id>>> {
        self.each(self.count(matrix)?, |x, column| {
            x.extract(matrix, column).and_then(|column| x.lanes(column))
        })
    }

    fn scale(&mut self, vector: Id, scalar: Id) -> Option<Vec<Id>> {
        self.each(self.count(vector)?, |x, lane| {
            x.extract(vector, lane).and_then(|lane| x.arithmetic(Op::FMul, lane, scalar))
        })
    }

    fn dot(&mut self, a: &[Id], b: &[Id]) -> Option<Id> {
        let products = a.iter().zip(b).map(|(&a, &b)| self.arithmetic(Op::FMul, a, b));
        let products: Vec<Id> = products.collect::<Option<_>>()?;
        self.sum(&products)
    }

    fn sum(&mut self, terms: &[Id]) -> Option<Id> {
        let (&first, rest) = terms.split_first()?;
        rest.iter().try_fold(first, |sum, &term| self.arithmetic(Op::FAdd, sum, term))
    }

    fn extract(&mut self, composite: Id, index: u32) -> Option<Id> {
        self.edit.extract(composite, index)
    }

    fn column(&mut self, lanes: &[Id]) -> Option<Id> {
        let lanes: Vec<u32> = lanes.iter().map(|lane| lane.0).collect();
        self.edit.value(Op::CompositeConstruct, self.result.column, &lanes)
    }

    fn arithmetic(&mut self, op: Op, a: Id, b: Id) -> Option<Id> {
        let result = self.edit.value(op, self.result.scalar, &[a.0, b.0])?;
        for &(kind, parameters, _) in &self.carried {
            self.edit.annotate(&[&[result.0, kind as u32], parameters].concat());
        }
        Some(result)
    }

    /// Takes from `result` the decorations that belong on arithmetic alone.
    fn strip_arithmetic_decorations(&mut self, result: Id) {
        let is_arithmetic =
            |inst| self.carried.iter().any(|each| each.0 != Decoration::RelaxedPrecision && each.2 == inst);
        self.edit.module_mut().retain_in(Section::Annotations, |module, inst| {
            !is_arithmetic(inst) || module.inst(inst).id(0) != result
        });
    }
}

fn row(columns: &[Vec<Id>], row: u32) -> Vec<Id> {
    columns.iter().map(|column| column[row as usize]).collect()
}
