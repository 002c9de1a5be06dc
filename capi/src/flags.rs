//! Lists of flags, validation, and specialization constants one by one. The crate's notes on safety hold here too.

use std::ffi::{CString, c_char};
use std::ptr;

use spirv_fold::passes::SpecConstant;
use spirv_fold::{Flags, Module, Options, Pipeline, Prepared, Specialization, specialization_constants};

use crate::{Fallible, Outcome, Values, c_text, guard, prepare, slice, specialization, text};

/// `spirv_fold_constant`
#[repr(C)]
pub struct Constant {
    constant_id: u32,
    size: usize,
    name: *const c_char,
    ty: *const c_char,
    default_value: *const c_char,
}

/// A [`Constant`], and the strings that it points into.
pub struct Listed {
    constant: Constant,
    _strings: [CString; 3],
}

impl Listed {
    /// `None` if an application cannot set it.
    fn new(SpecConstant { spec_id, size, name, ty, default, .. }: SpecConstant) -> Option<Self> {
        let strings = [name.unwrap_or_default(), ty, default].map(c_text);
        let [name, ty, default_value] = strings.each_ref().map(|string| string.as_ptr());
        Some(Listed {
            constant: Constant { constant_id: spec_id?, size, name, ty, default_value },
            _strings: strings,
        })
    }
}

pub unsafe fn parse(flags: *const *const c_char, count: usize) -> Fallible<Flags> {
    // SAFETY: the caller promises `count` strings.
    let words = unsafe { slice(flags, count, "flags") }?.iter().map(|&flag| unsafe { text(flag, "a flag") });
    let mut words = words.collect::<Fallible<Vec<_>>>()?;
    // Of the command's reports, this is the one that a result can hold.
    let explains = words.extract_if(.., |word| *word == "--explain").count() != 0;
    Ok(Flags::parse(words)?.with_options(|options| options.explain(explains)))
}

/// The values, which leave the other constants specializable.
unsafe fn some(values: *const Values) -> Fallible<Specialization> {
    // SAFETY: as for the callee.
    unsafe { specialization(values) }.map(|values| values.freeze_rest(false))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirv_fold_with_flags(
    words: *const u32,
    count: usize,
    flags: *const *const c_char,
    flag_count: usize,
    values: *const Values,
) -> *mut Outcome {
    // SAFETY: see the crate's docs.
    guard(|| unsafe {
        let flags = parse(flags, flag_count)?.with_values(some(values)?);
        Ok(flags.pipeline().fold(slice(words, count, "words")?)?)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirv_fold_prepare_with_flags(
    words: *const u32,
    count: usize,
    flags: *const *const c_char,
    flag_count: usize,
    prepared: *mut *mut Prepared,
) -> *mut Outcome {
    // SAFETY: see the crate's docs.
    unsafe { prepare(words, count, || Ok(parse(flags, flag_count)?.pipeline()), prepared) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirv_fold_specialize_some(
    prepared: *const Prepared,
    values: *const Values,
) -> *mut Outcome {
    // SAFETY: see the crate's docs.
    guard(|| unsafe {
        Ok(prepared.as_ref().ok_or("`prepared` is null")?.specialize_with_report(&some(values)?)?)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirv_fold_validate(
    words: *const u32,
    count: usize,
    flags: *const *const c_char,
    flag_count: usize,
) -> *mut Outcome {
    // SAFETY: see the crate's docs.
    guard(|| unsafe {
        let rules = parse(flags, flag_count)?.rules();
        let pipeline = Pipeline::empty(&Options::new()).validating_input(rules);
        Ok((Vec::new(), pipeline.run(&mut Module::from_words(slice(words, count, "words")?)?)?))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirv_fold_list_constants(words: *const u32, count: usize) -> *mut Outcome {
    let mut constants = Vec::new();
    let result = guard(|| {
        // SAFETY: see the crate's docs.
        let module = Module::from_words(unsafe { slice(words, count, "words") }?)?;
        constants.extend(specialization_constants(&module).into_iter().filter_map(Listed::new));
        Ok(Default::default())
    });
    // SAFETY: it has just been allocated, and nothing else has it yet.
    unsafe { (*result).constants = constants };
    result
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirv_fold_result_constant(result: *const Outcome, index: usize) -> *const Constant {
    // SAFETY: see the crate's docs.
    let listed = unsafe { result.as_ref() }.and_then(|result| result.constants.get(index));
    listed.map_or(ptr::null(), |listed| &listed.constant)
}
