//! A mutator that edits whole instructions and their operands, so that most inputs get past the
//! reader and reach what lies behind it.

use spirv_fold::Module;
use spirv_fold::binary::{bytes_from_words, words_from_bytes};

use crate::generate::{Floats, Program, STEP};

const HEADER: usize = 5;
const BOUND: usize = 3;

/// For `fuzz_mutator!`.
pub fn mutate(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut rng = fastrand::Rng::with_seed(seed.into());
    let words = words_from_bytes(&data[..size]).ok().filter(|words| Module::from_words(words).is_ok());
    let edited = match (rng.u8(..), words) {
        (0, _) | (_, None) => {
            let bytes: Vec<_> = (0..STEP * rng.usize(2..16)).map(|_| rng.u8(..)).collect();
            Some(Program::from_bytes(&bytes, Floats::All).words)
        }
        (1..24, _) => None,
        (_, Some(words)) => (0..8).map(|_| edit(&words, &mut rng)).find(|it| Module::from_words(it).is_ok()),
    };
    match edited.map(|words| bytes_from_words(&words)) {
        Some(bytes) if bytes.len() <= max_size => {
            data[..bytes.len()].copy_from_slice(&bytes);
            bytes.len()
        }
        _ => libfuzzer_sys::fuzzer_mutate(data, size, max_size),
    }
}

/// `words`, which the reader takes, with one instruction changed.
fn edit(words: &[u32], rng: &mut fastrand::Rng) -> Vec<u32> {
    let (mut header, mut rest, mut all) = (words[..HEADER].to_vec(), &words[HEADER..], Vec::new());
    while let Some(first) = rest.first() {
        all.push(rest.split_off(..(first >> 16) as usize).expect("the reader has checked").to_vec());
    }
    if all.is_empty() {
        return header;
    }
    let at = rng.usize(..all.len());
    let other = all[rng.usize(..all.len())].clone();
    let near = all[rng.usize(at.saturating_sub(8)..all.len().min(at + 8))].clone();
    let (inst, operand) = (&mut all[at], rng.usize(1..9));
    let operand = (operand % inst.len()).max(1).min(inst.len() - 1);
    match rng.u8(..14) {
        0..2 => inst[operand] = rng.u32(..header[BOUND].max(1)),
        2..4 => inst[operand] = near[rng.usize(..near.len())],
        4 => inst[operand] = other[operand.min(other.len() - 1)],
        5 => inst[operand] = [0, 1, 2, 3, 8, 16, 32, 64, u32::MAX, 1 << 31, 0xffff, 1 << 24][rng.usize(..12)],
        6 => inst[operand] ^= 1 << rng.u32(..32),
        7 => inst[0] = other[0],
        8 => inst[0] = inst[0].wrapping_add_signed(rng.i32(-6..7)),
        9 => inst[0] = rng.u32(..420),
        10 if rng.bool() => inst.push(near[rng.usize(..near.len())]),
        10 => inst.truncate(operand.max(1)),
        11 => drop(all.remove(at)),
        12 => {
            let moved = all.remove(at);
            all.insert(rng.usize(at.saturating_sub(8)..=all.len().min(at + 8)), moved);
        }
        _ => {
            // A result, if there is one, is the first operand or the second.
            let mut copy = other;
            if let Some(result) = copy.get_mut(rng.usize(1..4)) {
                *result = header[BOUND];
                header[BOUND] += 1;
            }
            all.insert(at, copy);
        }
    }
    for inst in &mut all {
        inst[0] = (inst.len() as u32) << 16 | inst[0] & 0xffff;
    }
    [header, all.concat()].concat()
}
