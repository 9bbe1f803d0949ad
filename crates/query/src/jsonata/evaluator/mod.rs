//! Walks the syntax tree.

mod call;
mod group;
mod operator;
mod path;
mod scope;
mod sort;
mod step;
mod transform;

pub(super) use call::Function;
pub(super) use group::concatenate;
pub(super) use operator::arithmetic;
pub(super) use sort::merge_sort;
pub(super) use step::{each_leaf, field};

use self::{
    call::Closure,
    scope::{Scope, Scopes},
};
use super::{
    Environment, Limits, Result, StatesField,
    budget::Budget,
    datum::{Datum, Sequence, Shape},
    syntax::{Condition, Kind, Name, Names, Node, Program},
};
use crate::Value;

/// The result, and the steps that are left.
pub(super) fn run<'a>(
    program: &'a Program,
    document: Option<&'a Value>,
    environment: Environment<'a>,
    limits: Limits,
) -> (Result<Option<Value>>, usize) {
    let (budget, scopes, closures) = (Budget::new(limits), Scopes::default(), Vec::new());
    let mut evaluator =
        Evaluator { names: &program.names, document, environment, budget, scopes, closures, call_depth: 0 };
    (evaluator.whole(&program.root), evaluator.budget.steps_left())
}

/// The state of one evaluation.
pub(super) struct Evaluator<'a> {
    pub(super) budget: Budget,
    pub(super) environment: Environment<'a>,
    names: &'a Names,
    document: Option<&'a Value>,
    scopes: Scopes,
    closures: Vec<Closure<'a>>,
    /// The depth at which the innermost call in progress was made.
    call_depth: usize,
}

impl<'a> Evaluator<'a> {
    fn whole(&mut self, root: &'a Node) -> Result<Option<Value>> {
        let mut context = Datum::from(self.document.cloned());
        if context.is_array() {
            context = self.budget.list([context].into_iter().collect(), Shape::Document)?;
        }
        let result = self.evaluate(root, &context, Scope::OUTERMOST)?;
        result.is_defined().then(|| self.budget.result(&result)).transpose().map_err(|error| error.at(&root.span))
    }

    /// The value of `node`, where `$` is `context`.
    fn evaluate(&mut self, node: &'a Node, context: &Datum, scope: Scope) -> Result<Datum> {
        let (earlier, depth) = (self.budget.reserved(), self.budget.descend()?);
        let mut result = if node.marks.is_some() || matches!(node.kind, Kind::Path(_)) {
            self.marked(node, context, scope)
        } else {
            self.unmarked(node, context, scope)
        };
        // Most results need neither of these, and moving one costs as much as the rest of this function.
        if matches!(result, Ok(Datum::List(_)) | Err(_)) {
            result = result.and_then(|list| self.collapse(list, false)).map_err(|error| error.at(&node.span));
        }
        self.budget.release(earlier);
        self.budget.depth = depth;
        result
    }

    /// The value of `node` before its filters and grouping.
    fn unmarked(&mut self, node: &'a Node, context: &Datum, scope: Scope) -> Result<Datum> {
        self.budget.spend(1)?;
        match &node.kind {
            Kind::Literal(value) => Ok(value.clone().into()),
            Kind::Context => Ok(context.unwrapped().clone()),
            Kind::Variable(name) | Kind::Parent(name) => self.variable(*name, scope),
            Kind::State(field) => Ok(self.environment.states.get(*field).cloned().into()),
            Kind::Field(name) => step::field(context, name, &mut self.budget),
            Kind::Wildcard => step::wildcard(context, &mut self.budget),
            Kind::Descendants => step::descendants(context, &mut self.budget),
            Kind::Negate(operand) => self.negate(operand, context, scope),
            Kind::Binary(operator, operands) => self.binary(*operator, operands, context, scope),
            Kind::Array(items) => self.array(items, node.marks().constructs, context, scope),
            Kind::Object(pairs) => self.group(pairs, context.items(), scope),
            Kind::Block(parts) => self.block(parts, context, scope, Self::evaluate),
            Kind::Bind(name, value) => self.assign(*name, value, context, scope),
            Kind::Condition(condition) => self.branch(condition, context, scope, Self::evaluate),
            Kind::Call(call) => self.call(call, None, context, scope),
            Kind::Partial(call) => self.partial(call, context, scope),
            Kind::Chain(sides) => self.chain(sides, context, scope),
            Kind::Lambda(lambda) => self.close_lambda(lambda, context, scope),
            Kind::Regex(regex) => self.close(Closure::Regex(regex)),
            Kind::Transform(transform) => self.close_transform(transform, scope),
            Kind::Path(_) | Kind::Sort(_) | Kind::Range(_) | Kind::Placeholder => {
                unreachable!("paths, array constructors and partial calls evaluate these themselves")
            }
        }
    }

    /// A sequence of nothing is undefined, and a sequence of one is its item.
    #[inline]
    fn collapse(&mut self, datum: Datum, keeps_array: bool) -> Result<Datum> {
        let Datum::List(list) = &datum else { return Ok(datum) };
        match (&list.items[..], list.shape) {
            ([], Shape::Sequence | Shape::Kept) => Ok(Datum::Undefined),
            ([_], Shape::Sequence | Shape::Document) if keeps_array => {
                self.budget.list(list.items.clone(), Shape::Kept)
            }
            ([only], Shape::Sequence | Shape::Document) => Ok(only.clone()),
            _ => Ok(datum),
        }
    }

    fn bound(&mut self, name: Name, scope: Scope) -> Result<Option<Datum>> {
        if self.names[name].is_bound { self.scopes.find(name, scope, &mut self.budget) } else { Ok(None) }
    }

    fn variable(&mut self, name: Name, scope: Scope) -> Result<Datum> {
        if let Some(datum) = self.bound(name, scope)? {
            return Ok(datum);
        }
        let spelling = &self.names[name];
        match spelling.text.as_str() {
            "$" => Ok(self.document.cloned().into()),
            "states" => {
                let field =
                    |field: StatesField| (field.name().into(), self.environment.states.get(field).cloned().into());
                self.budget.object(StatesField::ALL.into_iter().map(field).collect())
            }
            text => {
                self.budget.scan(text.len())?;
                let builtin = || spelling.builtin.map(|builtin| Datum::Function(Function::Builtin(builtin))).into();
                Ok(self.environment.variables.get(text).map_or_else(builtin, Datum::Json))
            }
        }
    }

    fn assign(&mut self, name: Name, value: &'a Node, context: &Datum, scope: Scope) -> Result<Datum> {
        let value = self.evaluate(value, context, scope)?;
        self.scopes.bind(name, value.clone(), scope, &mut self.budget).map(|()| value)
    }

    /// Runs `inside` in a new scope within `outer`.
    fn scoped<T>(&mut self, outer: Scope, inside: impl FnOnce(&mut Self, Scope) -> Result<T>) -> Result<T> {
        let scope = self.scopes.enter(outer);
        let result = inside(self, scope)?;
        self.scopes.leave(scope, &mut self.budget).map(|()| result)
    }

    /// Evaluates a block, leaving its last part to `finish`.
    fn block<T: Default>(
        &mut self,
        parts: &'a [Node],
        context: &Datum,
        scope: Scope,
        finish: Finish<'a, T>,
    ) -> Result<T> {
        let Some((last, earlier)) = parts.split_last() else { return Ok(T::default()) };
        self.scoped(scope, |this, scope| {
            for part in earlier {
                this.evaluate(part, context, scope)?;
            }
            finish(this, last, context, scope)
        })
    }

    /// Evaluates a condition, leaving the chosen branch to `finish`.
    fn branch<T: Default>(
        &mut self,
        it: &'a Condition,
        context: &Datum,
        scope: Scope,
        finish: Finish<'a, T>,
    ) -> Result<T> {
        let chosen = if self.test(&it.test, context, scope)? { Some(&it.then) } else { it.otherwise.as_ref() };
        chosen.map_or_else(|| Ok(T::default()), |branch| finish(self, branch, context, scope))
    }

    fn test(&mut self, node: &'a Node, context: &Datum, scope: Scope) -> Result<bool> {
        self.evaluate(node, context, scope)?.is_truthy(&mut self.budget)
    }

    /// `[…]`. An item that is an array is spliced in, unless it is written as one.
    fn array(&mut self, nodes: &'a [Node], constructs: bool, context: &Datum, scope: Scope) -> Result<Datum> {
        let mut items = Sequence::new();
        for node in nodes {
            if let Kind::Range(ends) = &node.kind {
                self.range(ends, &mut items, context, scope).map_err(|error| error.at(&node.span))?;
                continue;
            }
            match self.evaluate(node, context, scope)? {
                Datum::Undefined => {}
                item if matches!(node.kind, Kind::Array(_)) => self.budget.push(&mut items, item)?,
                item => self.budget.extend(&mut items, item.items())?,
            }
        }
        self.budget.list(items, if constructs { Shape::Constructed } else { Shape::Array })
    }
}

/// A way to evaluate the part of a block or condition that gives its value.
type Finish<'a, T> = fn(&mut Evaluator<'a>, &'a Node, &Datum, Scope) -> Result<T>;
