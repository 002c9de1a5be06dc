//! What passes share while a pipeline runs on one module.

use std::time::Instant;

use super::notes::Notes;
use super::settle::Steps;
use super::spec::EmptyArray;
use super::verify::Verifier;
use super::{Changed, Error, Options, Specialization};
use crate::fold::{Environment, Registry};
use crate::ir::{Id, IdMap, Inst, Module};

/// What a [`Pass`](super::Pass) can use besides the module.
pub struct Context<'a> {
    pub(crate) registry: &'a Registry,
    pub(crate) options: &'a Options,
    pub(super) specialization: &'a Specialization,
    /// Whether the caller has set or frozen anything yet, and so answers for a bad size.
    pub(super) is_specialized: bool,
    pub(crate) env: Environment,
    pub(super) notes: Notes,
    pub(super) changes: Changes,
    /// The steps that have nothing left to do, by function.
    pub(super) settled: IdMap<Steps>,
    /// How many globals, from the first, are known to be distinct and not to be specializable.
    pub(super) settled_globals: usize,
    /// Whether constants have been settled, and the functions that use them are still to be woken.
    pub(super) has_new_constants: bool,
    pub(super) verifier: Verifier,
    pub(super) empty_arrays: Vec<EmptyArray>,
    /// Whether a name or decoration may have lost its target.
    pub(super) is_untidy: bool,
}

impl<'a> Context<'a> {
    pub(super) fn new(module: &Module, registry: &'a Registry, options: &'a Options) -> Self {
        Context::with_environment(module, registry, options, Environment::new(module, options.fast_math))
    }

    pub(super) fn with_environment(
        module: &Module,
        registry: &'a Registry,
        options: &'a Options,
        env: Environment,
    ) -> Self {
        Context {
            registry,
            options,
            specialization: &options.specialization,
            is_specialized: false,
            env,
            notes: Notes::new(options.explain),
            changes: Changes::new(module),
            settled: IdMap::default(),
            settled_globals: 0,
            has_new_constants: false,
            verifier: Verifier::default(),
            empty_arrays: Vec::new(),
            is_untidy: false,
        }
    }

    /// The rules that this pipeline folds with.
    pub fn registry(&self) -> &'a Registry {
        self.registry
    }

    /// Adds a warning to the report.
    pub fn warn(&mut self, message: impl Into<String>) {
        self.notes.warn(message.into());
    }

    /// Starts afresh after a change that was not recorded.
    pub(super) fn forget_everything(&mut self, module: &mut Module) {
        module.reset_interner();
        self.env = Environment::new(module, self.options.fast_math);
        self.changes = Changes::new(module);
        (self.settled, self.settled_globals) = (IdMap::default(), 0);
        self.is_untidy = true;
    }

    /// Runs `pass`, and adds what it did to the statistics under `name`.
    pub(super) fn try_measure(
        &mut self,
        name: &str,
        pass: impl FnOnce(&mut Self) -> Result<Changed, Error>,
    ) -> Result<Changed, Error> {
        let mut failure = None;
        let changed =
            self.measure(name, |cx| pass(cx).map_err(|error| failure = Some(error)).unwrap_or_default());
        failure.map_or(Ok(changed), Err)
    }

    /// Runs `pass`, which cannot fail, and adds what it did to the statistics under `name`.
    #[inline]
    pub(super) fn measure(&mut self, name: &str, pass: impl FnOnce(&mut Self) -> Changed) -> Changed {
        let was_untidy = std::mem::replace(&mut self.is_untidy, true);
        let start = self.options.stats.then(Instant::now);
        let changed = pass(self);
        if let Some(start) = start {
            self.notes.add_stats(name, changed, start.elapsed());
        }
        // A pass that tidies up clears the flag itself.
        self.is_untidy &= was_untidy || changed.any();
        changed
    }
}

/// A moment in a pipeline's run. It advances with each sweep over a function, by more than
/// [`Changes::REACH`]: news that is passed on gets older, until it predates the sweep.
pub(super) type Time = u32;

/// What has happened to each value, so that a sweep can skip the instructions whose operands are
/// as it last saw them.
pub(super) struct Changes {
    values: IdMap<Change>,
    now: Time,
}

#[derive(Clone, Copy, Default)]
struct Change {
    /// The value that this one is known to equal, and that dominates it.
    alias: Id,
    /// For a value, when it or something that it is computed from last changed, or
    /// [`Changes::ALIASED`]. For a function, the first moment that its last sweep has not seen.
    time: Time,
}

impl Changes {
    /// The time of a value with an alias, which is news to any user that it still has.
    pub const ALIASED: Time = Time::MAX;

    /// How many unchanged scalars the news of a change passes through. No rule looks further.
    const REACH: Time = 3;

    fn new(module: &Module) -> Self {
        Changes { values: IdMap::new(module.bound()), now: 1 + Self::REACH }
    }

    /// Records that `id` is defined differently, so that its users are looked at again.
    #[inline]
    pub fn touch(&mut self, id: Id) {
        self.pass_on(id, self.now);
    }

    /// Records that something which `id` is computed from has changed at `time`.
    #[inline]
    pub fn pass_on(&mut self, id: Id, time: Time) {
        debug_assert_ne!(id, Id::NONE);
        let time = time.min(self.now);
        let own = &mut self.values[id].time;
        *own = time.max(*own);
    }

    #[inline]
    pub fn is_touched_since(&self, id: Id, time: Time) -> bool {
        self.values[id].time >= time
    }

    /// When `inst`, or one of its operands, last changed.
    #[inline(always)]
    pub fn last_news(&self, inst: Inst<'_>) -> Time {
        let change = self.values.reader();
        let mut latest = change(inst.result()).time;
        inst.visit_ids(|id| latest = latest.max(change(id).time));
        latest
    }

    /// Records that `value` can replace `id`. The next sweep over its users makes the change.
    #[inline]
    pub fn set_alias(&mut self, id: Id, value: Id) {
        let alias = self.resolve(value);
        self.values[id] = if alias == id {
            Change { alias: Id::NONE, time: self.now }
        } else {
            Change { alias, time: Self::ALIASED }
        };
    }

    #[inline]
    pub fn has_alias(&self, id: Id) -> bool {
        self.values[id].alias != Id::NONE
    }

    /// The value that stands for `id`, which may be itself.
    #[inline]
    pub fn resolve(&mut self, id: Id) -> Id {
        let Some(mut value) = self.values[id].alias.get() else { return id };
        while let Some(next) = self.values[value].alias.get() {
            value = next;
        }
        self.values[id].alias = value;
        value
    }

    /// Starts a sweep over `function`, and gives the moment from which changes are news to it.
    pub fn begin_sweep(&self, function: Id) -> Time {
        self.values[function].time
    }

    /// Records that `function` has seen every change so far.
    pub fn end_sweep(&mut self, function: Id) {
        self.values[function].time = self.now + 1;
        self.now += 1 + Self::REACH;
    }
}
