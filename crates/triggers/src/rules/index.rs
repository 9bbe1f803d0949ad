//! Finds the patterns that an event matches without trying them all.
//!
//! Each pattern is filed under *clues*, of which any event that it matches shows at least one: that a field has some
//! value, say. Of the sets of clues that would do, it gets the one that fewest other patterns share.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use stepwell_query::Value;

use super::pattern::{
    Pattern,
    condition::{Condition, folded},
};

/// Patterns, filed so that matching an event costs about the same however many there are.
pub struct PatternIndex {
    patterns: Vec<Pattern>,
    /// By the field's dotted path.
    fields: HashMap<String, Field>,
    /// The paths that lead to those fields.
    trails: HashSet<String>,
    /// The patterns that have no clue, such as one that only wants a field to be absent.
    unfiled: Vec<usize>,
}

#[derive(Default)]
struct Field {
    patterns: HashMap<Clue, Vec<usize>>,
    /// The lengths of the beginnings and endings among the clues.
    lengths: BTreeSet<usize>,
}

/// Text is in lower case, so that a clue also serves a condition that ignores case.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Clue {
    Is(String),
    Begins(String),
    Ends(String),
    Exists,
}

type Clues = Vec<(String, Clue)>;

fn text_of(scalar: &Value) -> String {
    match scalar {
        Value::String(text) => folded(text),
        // Adding zero turns -0.0 into 0.0.
        Value::Number(number) => (number.as_f64() + 0.0).to_string(),
        _ => scalar.to_string(),
    }
}

fn clue(condition: &Condition) -> Option<Clue> {
    Some(match condition {
        Condition::Equals(value) => Clue::Is(text_of(value)),
        Condition::Text { pieces, .. } => match &pieces[..] {
            [whole] => Clue::Is(folded(whole)),
            [first, .., last] if last.len() > first.len() => Clue::Ends(folded(last)),
            _ => Clue::Begins(folded(pieces.first()?)),
        },
        Condition::Exists(false) => return None,
        _ => Clue::Exists,
    })
}

/// The set of clues for `pattern` to which `cost` gives the least. `path` is empty or ends in a dot.
fn best_clues(pattern: &Pattern, path: &str, cost: &mut impl FnMut(&Clues) -> usize) -> Option<Clues> {
    let mut sets = Vec::<Clues>::new();
    for (key, conditions) in &pattern.leaves {
        sets.extend(
            conditions.iter().map(|condition| Some((format!("{path}{key}"), clue(condition)?))).collect::<Option<_>>(),
        );
    }
    for (key, inner) in &pattern.nested {
        sets.extend(best_clues(inner, &format!("{path}{key}."), cost));
    }
    for choices in &pattern.choices {
        let each: Option<Vec<_>> = choices.iter().map(|choice| best_clues(choice, path, cost)).collect();
        sets.extend(each.map(|each| each.concat()));
    }
    sets.into_iter().min_by_key(cost)
}

impl PatternIndex {
    /// Files `patterns`.
    pub fn new(patterns: Vec<Pattern>) -> Self {
        let mut sharers = HashMap::<_, usize>::default();
        for pattern in &patterns {
            let mut own = HashSet::default();
            best_clues(pattern, "", &mut |clues| {
                own.extend(clues.iter().cloned());
                0
            });
            own.into_iter().for_each(|clue| *sharers.entry(clue).or_default() += 1);
        }
        let mut cost = |clues: &Clues| clues.iter().filter_map(|clue| sharers.get(clue)).sum();
        let (mut fields, mut trails, mut unfiled) = (HashMap::<_, Field>::default(), HashSet::default(), Vec::new());
        for (position, pattern) in patterns.iter().enumerate() {
            let clues = best_clues(pattern, "", &mut cost);
            unfiled.extend(clues.is_none().then_some(position));
            for (path, clue) in clues.into_iter().flatten() {
                trails.extend(path.match_indices('.').map(|(end, _)| path[..end].to_owned()));
                let field = fields.entry(path).or_default();
                if let Clue::Begins(text) | Clue::Ends(text) = &clue {
                    field.lengths.insert(text.len());
                }
                field.patterns.entry(clue).or_default().push(position);
            }
        }
        Self { patterns, fields, trails, unfiled }
    }

    /// The positions, in order, of the patterns that `event` matches.
    pub fn matching(&self, event: &Value) -> Vec<usize> {
        self.candidates(event).into_iter().filter(|position| self.patterns[*position].matches(event)).collect()
    }

    /// The positions of the patterns that [`Self::matching`] has to try.
    pub fn candidates(&self, event: &Value) -> BTreeSet<usize> {
        let mut shown = HashSet::default();
        self.search_members(event, &mut String::new(), &mut shown);
        let filed = shown.into_iter().flat_map(|(path, clue): (&String, &Clue)| &self.fields[path].patterns[clue]);
        filed.chain(&self.unfiled).copied().collect()
    }

    fn search_members<'a>(&'a self, object: &Value, path: &mut String, shown: &mut HashSet<(&'a String, &'a Clue)>) {
        let length = path.len();
        for (key, member) in object.as_object().into_iter().flatten() {
            path.push_str(key);
            self.search(member, path, shown);
            path.truncate(length);
        }
    }

    fn search<'a>(&'a self, value: &Value, path: &mut String, shown: &mut HashSet<(&'a String, &'a Clue)>) {
        match (value, self.fields.get_key_value(path)) {
            (Value::Array(items), field) if field.is_some() || self.trails.contains(path) => {
                items.iter().for_each(|item| self.search(item, path, shown));
            }
            (Value::Object(_), _) if self.trails.contains(path) => {
                path.push('.');
                self.search_members(value, path, shown);
                path.pop();
            }
            (scalar, Some((path, field))) if scalar.depth() == 0 => {
                let text = text_of(scalar);
                let ends = field.lengths.range(..=text.len()).flat_map(|&length| {
                    let (beginning, ending) = (text.get(..length), text.get(text.len() - length..));
                    [beginning.map(|it| Clue::Begins(it.to_owned())), ending.map(|it| Clue::Ends(it.to_owned()))]
                });
                let clues = ends.flatten().chain([Clue::Is(text.clone()), Clue::Exists]);
                shown.extend(clues.filter_map(|clue| Some((path, field.patterns.get_key_value(&clue)?.0))));
            }
            _ => {}
        }
    }
}
