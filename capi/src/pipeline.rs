//! Known values, what a variant depends on, and linking. The crate's notes on safety hold here too.

use std::ffi::{CString, c_char};
use std::ptr;

use spirv_fold::passes::{Place, Role, SpecKey, constant_roles};
use spirv_fold::{Module, Prepared, Report, SpecValue};

use crate::flags::parse;
use crate::{Fallible, Outcome, Values, c_text, guard, slice, specialization, text};

/// `spirv_fold_known`
#[repr(C)]
pub struct Known {
    place: *const c_char,
    size: usize,
    data: *const u8,
}

/// `spirv_fold_stage`
#[repr(C)]
pub struct Stage {
    words: *const u32,
    word_count: usize,
}

/// What a result keeps of its report, besides the warnings.
#[derive(Default)]
pub struct Remarks {
    constants_read: Vec<u32>,
    words_read: Vec<CString>,
    explanations: Vec<CString>,
}

impl Remarks {
    pub fn of(report: &Report) -> Self {
        let id = |key: &SpecKey| if let &SpecKey::Id(id) = key { Some(id) } else { None };
        let decisions = report.decisions().iter().map(ToString::to_string);
        Remarks {
            constants_read: report.constants_read().iter().filter_map(id).collect(),
            words_read: report.words_read().iter().map(|place| c_text(place.to_string())).collect(),
            explanations: decisions
                .chain(report.explanations().iter().map(ToString::to_string))
                .map(c_text)
                .collect(),
        }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirv_fold_specialize_known(
    prepared: *const Prepared,
    values: *const Values,
    known: *const Known,
    known_count: usize,
) -> *mut Outcome {
    // SAFETY: see the crate's docs.
    guard(|| unsafe {
        let mut values = specialization(values)?;
        for Known { place, size, data } in slice(known, known_count, "known")? {
            let place: Place = text(*place, "a place")?.parse()?;
            values = values.know(place, SpecValue::bytes(slice(*data, *size, "data")?));
        }
        Ok(prepared.as_ref().ok_or("`prepared` is null")?.specialize_with_report(&values)?)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirv_fold_result_constants_read(
    result: *const Outcome,
    count: *mut usize,
) -> *const u32 {
    // SAFETY: see the crate's docs.
    unsafe {
        let ids = result.as_ref().map_or(&[][..], |result| &result.remarks.constants_read);
        if !count.is_null() {
            count.write(ids.len());
        }
        ids.first().map_or(ptr::null(), |_| ids.as_ptr())
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirv_fold_result_word_read(result: *const Outcome, index: usize) -> *const c_char {
    // SAFETY: see the crate's docs.
    unsafe { result.as_ref() }
        .and_then(|it| it.remarks.words_read.get(index))
        .map_or(ptr::null(), |it| it.as_ptr())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirv_fold_result_explanation(
    result: *const Outcome,
    index: usize,
) -> *const c_char {
    // SAFETY: see the crate's docs.
    unsafe { result.as_ref() }
        .and_then(|it| it.remarks.explanations.get(index))
        .map_or(ptr::null(), |it| it.as_ptr())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirv_fold_constant_roles(words: *const u32, count: usize) -> *mut Outcome {
    guard(|| {
        let bit = |role: &Role| match role {
            Role::Branches => 0x1,
            Role::Loops => 0x2,
            Role::ArraySizes => 0x4,
            Role::WorkgroupSize => 0x8,
            _ => 0x10,
        };
        // SAFETY: see the crate's docs.
        let module = Module::from_words(unsafe { slice(words, count, "words")? })?;
        let mut by_id = std::collections::BTreeMap::<u32, u32>::new();
        for (constant, roles) in constant_roles(&module)? {
            constant
                .spec_id
                .into_iter()
                .for_each(|id| *by_id.entry(id).or_default() |= roles.iter().map(bit).sum::<u32>());
        }
        Ok((by_id.into_iter().flat_map(<[u32; 2]>::from).collect(), Report::default()))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirv_fold_link(
    stages: *const Stage,
    stage_count: usize,
    flags: *const *const c_char,
    flag_count: usize,
    linked: *mut *mut Outcome,
) -> *mut Outcome {
    // SAFETY: see the crate's docs. `linked` has room for a pointer for each stage.
    guard(|| unsafe {
        if linked.is_null() {
            return Err("`linked` is null".into());
        }
        (0..stage_count).for_each(|stage| linked.add(stage).write(ptr::null_mut()));
        let pipeline = parse(flags, flag_count)?.folding().pipeline();
        let read = |(position, stage): (usize, &Stage)| {
            let module = Module::from_words(slice(stage.words, stage.word_count, "words")?);
            Ok(module.map_err(|error| format!("stage {position}: {error}"))?)
        };
        let modules =
            slice(stages, stage_count, "stages")?.iter().enumerate().map(read).collect::<Fallible<_>>()?;
        let results = pipeline.link(modules).map_err(|error| format!("stage {}: {error}", error.stage))?;
        results
            .into_iter()
            .enumerate()
            .for_each(|(stage, result)| linked.add(stage).write(guard(|| Ok(result))));
        Ok(Default::default())
    })
}
