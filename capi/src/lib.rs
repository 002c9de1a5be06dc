//! The C interface of spirv-fold. `include/spirv_fold.h` documents each function.
//!
//! # Safety
//!
//! Each pointer must be null, or valid for what the header says it points to. A result or a
//! prepared module must have come from this library, and must not be used after it is freed.

#![expect(clippy::missing_safety_doc, reason = "stated once, above")]

mod flags;
mod pipeline;

use std::any::Any;
use std::ffi::{CStr, CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;

use spirv_fold::passes::MapEntry;
use spirv_fold::{Level, Options, Pipeline, Prepared, Report, Specialization};

const FAST_MATH: u32 = 1;
const SPEED: u32 = 2;
const SIZE: u32 = 4;
const EXPLAIN: u32 = 8;

/// `spirv_fold_specialization`
#[repr(C)]
pub struct Values {
    entry_count: u32,
    entries: *const MapEntry,
    data_size: usize,
    data: *const u8,
}

/// `spirv_fold_result`
pub struct Outcome {
    words: Result<Vec<u32>, CString>,
    warnings: Vec<CString>,
    remarks: pipeline::Remarks,
    constants: Vec<flags::Listed>,
}

type Fallible<T> = Result<T, Box<dyn std::error::Error>>;

/// Runs `job`, and turns its words, its error or its panic into a result.
fn guard(job: impl FnOnce() -> Fallible<(Vec<u32>, Report)>) -> *mut Outcome {
    let result = catch_unwind(AssertUnwindSafe(|| job().map_err(|error| error.to_string())))
        .unwrap_or_else(|panic| Err(format!("a bug in spirv-fold: {}", message_of(&*panic))));
    let said = result.as_ref().map_or(&[][..], |(_, report)| report.warnings());
    let warnings = said.iter().map(|warning| c_text(warning.to_string())).collect();
    let remarks = result.as_ref().map(|(_, report)| pipeline::Remarks::of(report)).unwrap_or_default();
    Box::into_raw(Box::new(Outcome {
        words: result.map(|(words, _)| words).map_err(c_text),
        warnings,
        remarks,
        constants: Vec::new(),
    }))
}

fn c_text(text: String) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

fn message_of(panic: &(dyn Any + Send)) -> &str {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    formatted.or_else(|| panic.downcast_ref::<&str>().copied()).unwrap_or("it panicked")
}

unsafe fn slice<'a, T>(items: *const T, count: usize, name: &str) -> Fallible<&'a [T]> {
    match count {
        0 => Ok(&[]),
        _ if items.is_null() || !items.is_aligned() => Err(format!("`{name}` is null or misaligned").into()),
        // SAFETY: the caller promises `count` items.
        _ => Ok(unsafe { std::slice::from_raw_parts(items, count) }),
    }
}

unsafe fn text<'a>(text: *const c_char, name: &str) -> Fallible<&'a str> {
    if text.is_null() {
        return Err(format!("{name} is null").into());
    }
    // SAFETY: the caller promises a string that ends.
    unsafe { CStr::from_ptr(text) }.to_str().map_err(|_| format!("{name} is not UTF-8").into())
}

unsafe fn specialization(values: *const Values) -> Fallible<Specialization> {
    // SAFETY: the caller promises that the structure, and what it points to, are valid.
    unsafe {
        let Some(values) = values.as_ref() else { return Ok(Specialization::new()) };
        let entries = slice(values.entries, values.entry_count as usize, "entries")?;
        Ok(Specialization::from_vulkan(entries, slice(values.data, values.data_size, "data")?)?)
    }
}

fn options(flags: u32) -> Fallible<Options> {
    let level = match flags & !(FAST_MATH | EXPLAIN) {
        0 => Level::Fold,
        SPEED => Level::Speed,
        SIZE => Level::Size,
        _ => return Err(format!("the flags {flags:#x} are unknown, or ask for two levels").into()),
    };
    Ok(Options::new().level(level).fast_math(flags & FAST_MATH != 0).explain(flags & EXPLAIN != 0))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirv_fold(
    words: *const u32,
    count: usize,
    values: *const Values,
    flags: u32,
) -> *mut Outcome {
    guard(|| {
        // SAFETY: see the module's docs.
        let (words, values) = unsafe { (slice(words, count, "words")?, specialization(values)?) };
        Ok(Pipeline::new(&options(flags)?.specialization(values)).fold(words)?)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirv_fold_prepare(
    words: *const u32,
    count: usize,
    flags: u32,
    prepared: *mut *mut Prepared,
) -> *mut Outcome {
    // SAFETY: see the module's docs.
    unsafe { prepare(words, count, || Ok(Pipeline::new(&options(flags)?)), prepared) }
}

unsafe fn prepare(
    words: *const u32,
    count: usize,
    pipeline: impl FnOnce() -> Fallible<Pipeline>,
    prepared: *mut *mut Prepared,
) -> *mut Outcome {
    guard(|| {
        if prepared.is_null() {
            return Err("`prepared` is null".into());
        }
        // SAFETY: see the module's docs.
        unsafe {
            prepared.write(ptr::null_mut());
            let module = Prepared::with_pipeline(slice(words, count, "words")?, pipeline()?)?;
            let report = module.report().clone();
            prepared.write(Box::into_raw(Box::new(module)));
            Ok((Vec::new(), report))
        }
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirv_fold_specialize(
    prepared: *const Prepared,
    values: *const Values,
) -> *mut Outcome {
    guard(|| {
        // SAFETY: see the module's docs.
        let (prepared, values) =
            unsafe { (prepared.as_ref().ok_or("`prepared` is null")?, specialization(values)?) };
        Ok(prepared.specialize_with_report(&values)?)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirv_fold_result_error(result: *const Outcome) -> *const c_char {
    // SAFETY: see the module's docs.
    match unsafe { result.as_ref() }.map(|result| &result.words) {
        Some(Ok(_)) => ptr::null(),
        Some(Err(text)) => text.as_ptr(),
        None => c"`result` is null".as_ptr(),
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirv_fold_result_words(result: *const Outcome, count: *mut usize) -> *const u32 {
    // SAFETY: see the module's docs.
    let words = unsafe { result.as_ref() }.and_then(|result| result.words.as_deref().ok());
    let words = words.filter(|words| !words.is_empty());
    if !count.is_null() {
        // SAFETY: see the module's docs.
        unsafe { count.write(words.map_or(0, <[u32]>::len)) };
    }
    words.map_or(ptr::null(), <[u32]>::as_ptr)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirv_fold_result_warning(result: *const Outcome, index: usize) -> *const c_char {
    // SAFETY: see the module's docs.
    unsafe { result.as_ref() }
        .and_then(|result| result.warnings.get(index))
        .map_or(ptr::null(), |text| text.as_ptr())
}

unsafe fn free<T>(boxed: *mut T) {
    if !boxed.is_null() {
        // SAFETY: it came from `Box::into_raw`, and is freed once.
        drop(unsafe { Box::from_raw(boxed) });
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirv_fold_result_free(result: *mut Outcome) {
    // SAFETY: see the module's docs.
    unsafe { free(result) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirv_fold_prepared_free(prepared: *mut Prepared) {
    // SAFETY: see the module's docs.
    unsafe { free(prepared) }
}
