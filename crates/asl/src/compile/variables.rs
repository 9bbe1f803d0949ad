//! `Assign`, and the rules of variables and their scopes.

use foldhash::HashSet;
use stepwell_query::Str;

use super::Compiler;
use super::field::Field;
use super::fields::Fields;
use super::query::Stage;
use super::report::Report;
use crate::{Code, Template};

const MAX_NAME_LENGTH: usize = 80;

/// Who assigns and who reads each variable. It is checked last, since an outer state may come later in the text.
pub(super) struct VariableScopes<'a> {
    scopes: Vec<Assigned<'a>>,
    assignments: Vec<(usize, &'a str, Field<'a>)>,
    reads: Vec<(usize, Str, Field<'a>)>,
}

#[derive(Default)]
struct Assigned<'a> {
    outer: Option<usize>,
    /// Whether it runs as an execution of its own, a Distributed Map's child.
    is_execution: bool,
    names: HashSet<&'a str>,
    /// Those that an inner scope cannot assign. AWS leaves out the names that only catchers assign.
    claimed: HashSet<&'a str>,
}

impl Default for VariableScopes<'_> {
    /// Starts with scope 0, which holds TestState's lone state.
    fn default() -> Self {
        Self { scopes: vec![Assigned::default()], assignments: Vec::new(), reads: Vec::new() }
    }
}

impl<'a> VariableScopes<'a> {
    pub(super) fn open(&mut self, outer: usize, is_execution: bool) -> usize {
        self.scopes.push(Assigned { outer: Some(outer), is_execution, ..Assigned::default() });
        self.scopes.len() - 1
    }

    pub(super) fn read(&mut self, scope: usize, names: &[Str], field: &Field<'a>) {
        let mut seen = HashSet::default();
        self.reads
            .extend(names.iter().filter(|name| seen.insert(*name)).map(|name| (scope, name.clone(), field.clone())));
    }

    /// A scope and those around it, from the inside out.
    fn chain(&self, scope: usize) -> impl Iterator<Item = &Assigned<'a>> {
        std::iter::successors(Some(&self.scopes[scope]), |inner| Some(&self.scopes[inner.outer?]))
    }

    pub(super) fn check(&self, report: &mut Report, must_be_assigned: bool) {
        for (scope, name, field) in &self.assignments {
            let mut pairs = self.chain(*scope).take_while(|inner| !inner.is_execution).zip(self.chain(*scope).skip(1));
            if pairs.any(|(_, outer)| outer.claimed.contains(name)) {
                let message = format!("The variable name '{name}' is already defined in an outer scope");
                report
                    .objection(Code::DuplicateVariableName, field, message)
                    .span(field.key_span)
                    .help("a branch or an iteration passes values out through its output");
            }
        }
        for (scope, name, field) in self.reads.iter().filter(|_| must_be_assigned) {
            if !self.chain(*scope).any(|scope| scope.names.contains(name.as_str())) {
                report
                    .objection(Code::UndefinedVariable, field, format!("The variable '${name}' is not defined"))
                    .help("no state of this scope, or of one around it, assigns it")
                    .suggest(name, self.chain(*scope).flat_map(|scope| scope.names.iter().copied()));
            }
        }
    }
}

impl<'a> Compiler<'a> {
    /// Takes `Assign`.
    pub(super) fn assign(&mut self, fields: &mut Fields<'a>, stage: Stage) -> Option<Template> {
        let assign = fields.take("Assign")?;
        let Some(members) = assign.node.as_object() else {
            self.wrong_type(&assign, "OBJECT");
            return None;
        };
        for member in members {
            let field = assign.member(member);
            let name = self.member_name(field.key);
            if let Some((code, message)) = fault_in_name(name) {
                self.report.objection(code, &field, message).span(field.key_span);
            }
            let scope = &mut self.variables.scopes[self.scope.variables];
            scope.names.insert(name);
            if stage != Stage::Error {
                scope.claimed.insert(name);
            }
            self.variables.assignments.push((self.scope.variables, name, field));
        }
        Some(self.template(&assign, stage))
    }
}

fn fault_in_name(name: &str) -> Option<(Code, String)> {
    let mut characters = name.chars();
    let starts_well = characters.next().is_some_and(unicode_ident::is_xid_start);
    if name == "states" {
        Some((Code::ReservedVariableName, "The variable name 'states' is reserved".into()))
    } else if !starts_well || !characters.all(unicode_ident::is_xid_continue) {
        Some((Code::InvalidVariableName, format!("The variable name '{name}' contains invalid characters")))
    } else if name.chars().count() > MAX_NAME_LENGTH {
        Some((Code::InvalidVariableName, format!("The variable name exceeds the {MAX_NAME_LENGTH}-character limit")))
    } else {
        None
    }
}
