//! Text in columns.

use std::fmt;

#[derive(Clone, Copy)]
pub enum Align {
    Left,
    Right,
}

/// Rows under a row of titles. It prints without a final line break.
pub struct Table<const N: usize> {
    alignments: [Align; N],
    rows: Vec<[String; N]>,
}

impl<const N: usize> Table<N> {
    pub fn new(columns: [(&str, Align); N]) -> Self {
        Table {
            alignments: columns.map(|(_, align)| align),
            rows: vec![columns.map(|(title, _)| title.into())],
        }
    }

    pub fn row(&mut self, cells: [String; N]) {
        self.rows.push(cells);
    }
}

impl<const N: usize> fmt::Display for Table<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        /// A longer cell shifts its own row rather than widening all of them.
        const WIDEST: usize = 60;
        let width = |column: usize| self.rows.iter().map(|row| row[column].chars().count().min(WIDEST)).max();
        let widths: [usize; N] = std::array::from_fn(|column| width(column).unwrap_or(0));
        let line = |row: &[String; N]| {
            let cells =
                row.iter().zip(widths).zip(self.alignments).map(|((cell, width), align)| match align {
                    Align::Left => format!("{cell:<width$}  "),
                    Align::Right => format!("{cell:>width$}  "),
                });
            cells.collect::<String>().trim_end().to_owned()
        };
        f.write_str(&self.rows.iter().map(line).collect::<Vec<_>>().join("\n"))
    }
}
