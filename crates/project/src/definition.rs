//! A state machine's definition as a file.

use std::{collections::BTreeMap, sync::Arc};

use stepwell_asl::{
    Code, Compilation, Diagnostic, Format, MAX_DEFINITION_LENGTH, Options, Span,
    document::{Content, Node},
};
use stepwell_query::Str;

use crate::{
    Problem, Source, Substitutions,
    placeholders::{self, Filled, Values},
    problem::TERRAFORM_HELP,
};

/// A definition with its placeholders filled in. All its positions are those of the file.
#[derive(Clone, Debug)]
pub struct Definition {
    source: Source,
    document: Node,
    form: Form,
    open: BTreeMap<String, Span>,
}

/// How a definition stands in its file.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    /// The file's text is already the JSON that AWS would be sent.
    Verbatim,
    /// The file is YAML, or has had placeholders filled in.
    Rewritten,
    /// The file is a template, and the definition is part of it.
    Embedded,
}

impl Definition {
    /// Parses a source. A placeholder that `substitutions` lacks stays open.
    pub fn parse(source: Source, substitutions: &Substitutions) -> Result<Self, Problem> {
        Self::of_file(source, Values { given: substitutions, declared: &Substitutions::new() })
    }

    pub(crate) fn of_file(source: Source, values: Values<'_>) -> Result<Self, Problem> {
        if let Some(span) = placeholders::terraform_expression(&source) {
            let problem = Problem::new("Stepwell cannot evaluate this expression");
            return Err(problem.at(&source, span).with_help(TERRAFORM_HELP));
        }
        let Filled { document, changed, open } = placeholders::parse_and_fill(&source, values)
            .map_err(|error| Problem::new(error.message).in_syntax(&source, error.span))?;
        if let (Some(_), Some(inner)) = (document.get("stateMachineArn"), document.get("definition")) {
            let problem = Problem::new("this is a description of a state machine, with its definition inside");
            let help = "add `--query definition --output text` to `aws stepfunctions describe-state-machine`";
            return Err(problem.at(&source, inner.span).with_help(help));
        }
        let form = if source.format() == Format::Json && !changed { Form::Verbatim } else { Form::Rewritten };
        Ok(Self { source, document, form, open })
    }

    /// A part of `template`, with its intrinsic functions evaluated.
    pub(crate) fn of_node(template: &Source, document: Node, values: Values<'_>) -> Result<Self, Problem> {
        let Filled { document, open, .. } = placeholders::fill(document, template, values)
            .map_err(|error| Problem::new(error.message).at(template, error.span))?;
        Ok(Self { source: template.clone(), document, form: Form::Embedded, open })
    }

    /// JSON that `template` builds as a string. `locate` says where in the template a part of it was written.
    pub(crate) fn of_string(
        template: &Source,
        json: &str,
        values: Values<'_>,
        locate: impl Fn(Span) -> Span,
    ) -> Result<Self, Problem> {
        let Filled { mut document, mut open, .. } = placeholders::parse_and_fill(&Source::new("", json), values)
            .map_err(|error| Problem::new(error.message).in_syntax(template, locate(error.span)))?;
        relocate(&mut document, &locate);
        open.values_mut().for_each(|span| *span = locate(*span));
        Ok(Self { source: template.clone(), document, form: Form::Embedded, open })
    }

    /// The definition, if it is only a part of [`Self::source`].
    pub fn embedded(&self) -> Option<&Node> {
        (self.form == Form::Embedded).then_some(&self.document)
    }

    /// The file.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// Checks and compiles the definition. Open placeholders are accepted wherever some value could make them valid.
    pub fn compile(&self, options: Options<'_>) -> Compilation {
        let options = Options { format: self.source.format(), open_placeholders: !self.open.is_empty(), ..options };
        let mut compilation = stepwell_asl::compile_node(&self.document, self.source.text(), &options);
        // The API refuses these before it compiles them.
        let length = self.to_json().encode_utf16().count();
        if length > MAX_DEFINITION_LENGTH {
            compilation.machine = None;
            compilation.diagnostics.push(Diagnostic {
                code: Code::SchemaValidationFailed,
                message: format!("The definition has {length} characters, and AWS takes {MAX_DEFINITION_LENGTH}"),
                location: None,
                span: Span::default(),
                help: Some("move some states into a state machine of their own".to_owned()),
            });
        }
        compilation
    }

    /// Refuses a definition that has open placeholders, naming them all.
    pub fn require_filled(&self) -> Result<(), Problem> {
        let Some((first, span)) = self.open.iter().min_by_key(|(_, span)| span.start) else { return Ok(()) };
        let names: Vec<_> = self.open.keys().map(|key| format!("${{{key}}}")).collect();
        Err(Problem::of_open(first, format!("no value for {}", names.join(", "))).at(&self.source, *span))
    }

    /// The JSON text that `CreateStateMachine` takes.
    pub fn to_json(&self) -> Str {
        if self.form == Form::Verbatim { self.source.text().into() } else { self.document.to_value().to_text() }
    }
}

fn relocate(node: &mut Node, locate: &impl Fn(Span) -> Span) {
    node.span = locate(node.span);
    match &mut node.content {
        Content::Scalar(_) => {}
        Content::Array(items) => Arc::make_mut(items).iter_mut().for_each(|item| relocate(item, locate)),
        Content::Object(members) => {
            for member in Arc::make_mut(members) {
                member.key_span = locate(member.key_span);
                relocate(&mut member.value, locate);
            }
        }
    }
}
