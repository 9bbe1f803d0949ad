//! Paths and filters: items flow from step to step, and the results flatten into one sequence.

use std::mem;

use smallvec::SmallVec;

use super::{Evaluator, ScopeId};
use crate::{
    Value,
    jsonata::{
        Result,
        budget::Budget,
        datum::{Datum, Items, ListKind, Sequence},
        syntax::{Name, Node, NodeKind, Path, Stage},
    },
};

/// What one step hands to the next.
pub(super) enum Stream {
    /// A value just as it was given, which matters if it is an array: it will not collapse.
    Whole(Datum),
    Sequence(Sequence),
    /// From the first step that binds a variable onward.
    Tuples(Tuples),
}

pub(super) type Tuples = SmallVec<[Tuple; 0]>;

/// An item with the variables that `@`, `#` and `%` have bound on the way to it.
#[derive(Clone, Default)]
pub(super) struct Tuple {
    pub(super) item: Datum,
    pub(super) bindings: Vec<(Name, Datum)>,
}

impl Tuple {
    fn bind(&mut self, name: Name, value: Datum, budget: &mut Budget) -> Result<()> {
        budget.reserve(size_of::<(Name, Datum)>())?;
        self.bindings.retain(|(bound, _)| *bound != name);
        self.bindings.reserve_exact(1);
        self.bindings.push((name, value));
        budget.spend(2 + self.bindings.len() / 4)
    }

    pub(super) fn copy(&self, budget: &mut Budget) -> Result<Self> {
        budget.reserve(size_of::<usize>() * 2 + size_of_val(&self.bindings[..]))?;
        budget.spend(2 + self.bindings.len())?;
        Ok(self.clone())
    }
}

impl From<Datum> for Tuple {
    fn from(item: Datum) -> Self {
        Self { item, bindings: Vec::new() }
    }
}

impl Default for Stream {
    fn default() -> Self {
        Self::Whole(Datum::Undefined)
    }
}

impl Stream {
    /// The items, unless they are tuples.
    #[inline]
    pub(super) fn items(&self) -> Items<'_> {
        match self {
            Self::Whole(datum) => datum.items(),
            Self::Sequence(items) => Items::Data(items.iter()),
            Self::Tuples(_) => Items::Data([].iter()),
        }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        if let Self::Tuples(tuples) = self { tuples.len() } else { self.items().len() }
    }

    fn into_tuples(self, budget: &mut Budget) -> Result<Tuples> {
        if let Self::Tuples(tuples) = self {
            return Ok(tuples);
        }
        let mut tuples = Tuples::new();
        budget.grow(&mut tuples, self.len())?;
        tuples.extend(self.items().map(Tuple::from));
        Ok(tuples)
    }
}

/// What a step has given so far, flattened.
struct StepResults {
    found: Sequence,
    /// If the last step gives one array and nothing else, that array is the path's value as it stands.
    only_array: Option<Datum>,
    /// True for the last step, until it has given something.
    wants_array: bool,
}

impl StepResults {
    #[inline]
    fn add(&mut self, given: Datum, budget: &mut Budget) -> Result<()> {
        match given {
            Datum::Undefined => Ok(()),
            _ if self.wants_array && given.is_array() && !given.is_sequence() => {
                self.only_array = Some(given);
                self.wants_array = false;
                Ok(())
            }
            _ if given.is_array() && given.kind() != Some(ListKind::Constructed) => self.splice(given.items(), budget),
            _ => {
                self.flatten_only_array(budget)?;
                budget.push(&mut self.found, given)
            }
        }
    }

    fn splice(&mut self, items: Items<'_>, budget: &mut Budget) -> Result<()> {
        self.flatten_only_array(budget)?;
        budget.extend(&mut self.found, items)
    }

    /// Notes that the step gives more than one array, so an array that was set aside is flattened after all.
    fn flatten_only_array(&mut self, budget: &mut Budget) -> Result<()> {
        self.wants_array = false;
        self.only_array.take().map_or(Ok(()), |array| self.add(array, budget))
    }
}

/// The position that `index` means among `length` items. A negative one counts from the end.
fn position(index: f64, length: usize) -> Option<usize> {
    let position = if index < 0.0 { index.floor() + length as f64 } else { index };
    (position >= 0.0).then_some(position as usize)
}

impl<'a> Evaluator<'a> {
    /// The value of a path, or of a node with filters or a grouping.
    pub(super) fn with_modifiers(&mut self, node: &'a Node, context: &Datum, scope: ScopeId) -> Result<Datum> {
        if let Some(value) = self.plain_path(node, context, scope)? {
            return Ok(value);
        }
        let keeps_array =
            node.modifiers().keeps_array || matches!(&node.kind, NodeKind::Path(path) if path.keeps_array);
        let mut items = match self.stream(node, context, scope)? {
            Stream::Whole(datum) => return self.collapse(datum, keeps_array),
            Stream::Sequence(items) => items,
            Stream::Tuples(tuples) => self.budget.collect(tuples.into_iter().map(|tuple| tuple.item))?,
        };
        match items.len() {
            1 if keeps_array => self.budget.list(items, ListKind::Kept),
            0 | 1 => Ok(items.pop().unwrap_or_default()),
            _ => self.budget.list(items, ListKind::Sequence),
        }
    }

    /// The value of a path that only names fields and meets no array before its end, as most do. It needs no streams.
    fn plain_path(&mut self, node: &'a Node, context: &Datum, scope: ScopeId) -> Result<Option<Datum>> {
        let (NodeKind::Path(path), None) = (&node.kind, &node.modifiers) else { return Ok(None) };
        if path.keeps_array || path.steps.iter().any(|step| step.modifiers.is_some()) {
            return Ok(None);
        }
        let variable;
        let (start, fields) = match (&path.steps[0].kind, context) {
            (NodeKind::Field(_), Datum::Json(item)) => (Some(item), &path.steps[..]),
            (NodeKind::State(field), _) => (self.environment.states.get(*field), &path.steps[1..]),
            (NodeKind::Variable(_), _) => {
                variable = self.evaluate(&path.steps[0], context, scope)?;
                let Datum::Json(value) = &variable else { return Ok(None) };
                (Some(value), &path.steps[1..])
            }
            _ => return Ok(None),
        };
        let Some(mut value) = start else { return Ok(None) };
        for step in fields {
            let (NodeKind::Field(name), Value::Object(object)) = (&step.kind, value) else { return Ok(None) };
            self.budget.spend(1)?;
            self.budget.scan(name.len())?;
            let Some(member) = object.get(name) else { return Ok(Some(Datum::Undefined)) };
            value = member;
        }
        Ok(Some(value.clone().into()))
    }

    fn stream(&mut self, node: &'a Node, context: &Datum, scope: ScopeId) -> Result<Stream> {
        let modifiers = node.modifiers();
        let mut stream = match &node.kind {
            NodeKind::Path(path) => self.path(path, context, scope),
            NodeKind::Block(parts) if modifiers.binds => self.block(parts, context, scope, Self::with_bindings),
            _ => self.without_modifiers(node, context, scope).map(Stream::Whole),
        }?;
        for predicate in &modifiers.predicates {
            stream = self.filter(predicate, stream, scope)?;
        }
        match (&modifiers.group, stream) {
            (None, stream) => Ok(stream),
            (Some(pairs), Stream::Tuples(tuples)) => self.group(pairs, tuples.into_iter(), scope).map(Stream::Whole),
            (Some(pairs), stream) => self.group(pairs, stream.items(), scope).map(Stream::Whole),
        }
    }

    /// Evaluates a step. If a later `%` looks inside it, what its own steps bound comes along.
    fn with_bindings(&mut self, node: &'a Node, context: &Datum, scope: ScopeId) -> Result<Stream> {
        if !node.modifiers().binds || !matches!(node.kind, NodeKind::Path(_) | NodeKind::Block(_)) {
            return self.evaluate(node, context, scope).map(Stream::Whole);
        }
        match self.stream(node, context, scope)? {
            Stream::Sequence(mut items) if items.len() == 1 => Ok(Stream::Whole(items.remove(0))),
            stream => Ok(stream),
        }
    }

    fn path(&mut self, path: &'a Path, context: &Datum, scope: ScopeId) -> Result<Stream> {
        let starts_afresh =
            matches!(path.steps[0].kind, NodeKind::Context | NodeKind::Variable(_) | NodeKind::State(_));
        let mut stream = if starts_afresh || !context.is_array() {
            Stream::Sequence(smallvec::smallvec![context.clone()])
        } else {
            Stream::Whole(context.clone())
        };
        let earlier = self.budget.reserved();
        let mut binds = false;
        for (number, step) in (1..).zip(&path.steps) {
            binds |= step.modifiers().binds;
            match &step.kind {
                _ if number == 1 && step.modifiers().constructs => stream = self.leading_array(step, stream, scope)?,
                NodeKind::Sort(terms) => {
                    stream = self.sort(terms, stream, scope).and_then(|sorted| self.sorted(step, sorted, scope))?;
                }
                _ if binds => stream = self.binding_step(step, stream, scope)?,
                _ => self.step(step, &mut stream, number == path.steps.len(), scope)?,
            }
            if !binds {
                if stream.len() == 0 {
                    break;
                }
                self.budget.release(earlier);
                if let Stream::Sequence(items) = &stream {
                    self.budget.reserve(items.capacity() * size_of::<Datum>())?;
                }
            }
        }
        if let (true, Stream::Whole(array)) = (path.keeps_array, &stream)
            && array.kind() == Some(ListKind::Constructed)
        {
            stream = Stream::Sequence(smallvec::smallvec![array.clone()]);
        }
        Ok(stream)
    }

    /// An array constructor that starts a path is evaluated once, and not for each item.
    fn leading_array(&mut self, step: &'a Node, input: Stream, scope: ScopeId) -> Result<Stream> {
        let context = match input {
            Stream::Whole(array) => array,
            input => self.budget.list(input.items().collect(), ListKind::Sequence)?,
        };
        let array = self.evaluate(step, &context, scope)?;
        // JSONata goes no further with an item that a filter has picked out of it.
        Ok(if array.is_array() { Stream::Whole(array) } else { Stream::Sequence(Sequence::new()) })
    }

    /// Replaces `stream` with what `step` gives for its items.
    fn step(&mut self, step: &'a Node, stream: &mut Stream, is_last: bool, scope: ScopeId) -> Result<()> {
        let mut results = StepResults { found: Sequence::new(), only_array: None, wants_array: is_last };
        let mut items = stream.items();
        while let Some(item) = items.next_borrowed() {
            let given = self.evaluate(step, &item, scope)?;
            if step.modifiers().stages.is_empty() {
                results.add(given, &mut self.budget)?;
                continue;
            }
            let earlier = self.budget.reserved();
            let staged = self.stages(step, Stream::Whole(given), scope)?;
            self.budget.release(earlier);
            match staged {
                Stream::Whole(given) => results.add(given, &mut self.budget),
                _ => results.splice(staged.items(), &mut self.budget),
            }?;
        }
        *stream = results.only_array.map_or(Stream::Sequence(results.found), Stream::Whole);
        Ok(())
    }

    fn binding_step(&mut self, step: &'a Node, input: Stream, scope: ScopeId) -> Result<Stream> {
        let modifiers = step.modifiers();
        let mut found = Tuples::new();
        for tuple in input.into_tuples(&mut self.budget)? {
            let given = self.in_tuple(&tuple, scope, |this, scope| this.with_bindings(step, &tuple.item, scope))?;
            if matches!(given, Stream::Whole(Datum::Undefined)) {
                continue;
            }
            let budget = &mut self.budget;
            let is_nested = matches!(given, Stream::Tuples(_));
            let earlier = budget.reserved();
            let given = given.into_tuples(budget)?;
            budget.release(earlier);
            for (position, Tuple { item, mut bindings }) in given.into_iter().enumerate() {
                let mut next = Tuple { item, ..tuple.copy(budget)? };
                if !is_nested {
                    bindings
                        .extend(modifiers.focus.map(|name| (name, mem::replace(&mut next.item, tuple.item.clone()))));
                    bindings.extend(modifiers.index.map(|name| (name, position.into())));
                    bindings.extend(modifiers.parent_of.iter().map(|name| (*name, tuple.item.clone())));
                }
                for (name, value) in bindings {
                    next.bind(name, value, budget)?;
                }
                budget.push(&mut found, next)?;
            }
        }
        self.stages(step, Stream::Tuples(found), scope)
    }

    /// Applies what follows `^(…)`.
    fn sorted(&mut self, step: &'a Node, mut stream: Stream, scope: ScopeId) -> Result<Stream> {
        if step.modifiers().binds && !matches!(stream, Stream::Tuples(_)) {
            stream = Stream::Tuples(stream.into_tuples(&mut self.budget)?);
            if let Some(name) = step.modifiers().index {
                stream = self.bind_positions(name, stream)?;
            }
        }
        self.stages(step, stream, scope)
    }

    fn stages(&mut self, step: &'a Node, mut stream: Stream, scope: ScopeId) -> Result<Stream> {
        for stage in &step.modifiers().stages {
            stream = match stage {
                Stage::Filter(predicate) => self.filter(predicate, stream, scope),
                Stage::Index(name) => self.bind_positions(*name, stream),
            }?;
        }
        Ok(stream)
    }

    /// Binds `name` to each item's position.
    fn bind_positions(&mut self, name: Name, stream: Stream) -> Result<Stream> {
        let mut tuples = stream.into_tuples(&mut self.budget)?;
        for (position, tuple) in tuples.iter_mut().enumerate() {
            tuple.bind(name, position.into(), &mut self.budget)?;
        }
        Ok(Stream::Tuples(tuples))
    }

    fn filter(&mut self, predicate: &'a Node, input: Stream, scope: ScopeId) -> Result<Stream> {
        let length = input.len();
        if let Stream::Tuples(tuples) = input {
            let mut kept = Tuples::new();
            for (position, tuple) in tuples.iter().enumerate() {
                let answer = self.evaluate_in(predicate, tuple, scope)?;
                for _ in 0..self.copies(&answer, position, length)? {
                    let copy = tuple.copy(&mut self.budget)?;
                    self.budget.push(&mut kept, copy)?;
                }
            }
            return Ok(Stream::Tuples(kept));
        }
        if let NodeKind::Literal(Value::Number(index)) = &predicate.kind {
            return Ok(match position(index.as_f64(), length).and_then(|position| input.items().nth(position)) {
                Some(array) if array.is_array() => Stream::Whole(array),
                item => Stream::Sequence(item.into_iter().filter(Datum::is_defined).collect()),
            });
        }
        if length > 1
            && predicate.is_same_for_all_items()
            && let Datum::Json(Value::Number(index)) = self.evaluate(predicate, &Datum::Undefined, scope)?
        {
            let item = position(index.as_f64(), length).and_then(|position| input.items().nth(position));
            return Ok(Stream::Sequence(item.into_iter().collect()));
        }
        let mut kept = Sequence::new();
        for (position, item) in input.items().enumerate() {
            let answer = self.evaluate(predicate, &item, scope)?;
            for _ in 0..self.copies(&answer, position, length)? {
                self.budget.push(&mut kept, item.clone())?;
            }
        }
        Ok(Stream::Sequence(kept))
    }

    /// How often a filter keeps the item at `at`. Numbers select by position, and anything else by being true.
    fn copies(&mut self, answer: &Datum, at: usize, length: usize) -> Result<usize> {
        let mut copies = 0;
        for index in answer.items() {
            self.budget.spend(1)?;
            let Some(index) = index.numeric()? else { return answer.is_truthy(&mut self.budget).map(usize::from) };
            copies += usize::from(position(index.as_f64(), length) == Some(at));
        }
        Ok(copies)
    }

    fn in_tuple<T>(
        &mut self,
        tuple: &Tuple,
        scope: ScopeId,
        inside: impl FnOnce(&mut Self, ScopeId) -> Result<T>,
    ) -> Result<T> {
        if tuple.bindings.is_empty() {
            return inside(self, scope);
        }
        self.scoped(scope, |this, scope| {
            for (name, value) in &tuple.bindings {
                this.scopes.bind(*name, value.clone(), scope, &mut this.budget)?;
            }
            inside(this, scope)
        })
    }

    /// Evaluates `node` on the tuple's item, with the tuple's variables in scope.
    pub(super) fn evaluate_in(&mut self, node: &'a Node, tuple: &Tuple, scope: ScopeId) -> Result<Datum> {
        self.in_tuple(tuple, scope, |this, scope| this.evaluate(node, &tuple.item, scope))
    }
}
