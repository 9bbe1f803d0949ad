//! What arrays and objects share: contents and text, each made from the other when first needed.

use std::sync::{Arc, OnceLock};

use super::{Str, Value, parse};

// INVARIANT: at least one of `contents` and `text` is set.
pub(super) struct Node<T> {
    pub(super) size: usize,
    pub(super) depth: usize,
    pub(super) text: OnceLock<Str>,
    contents: OnceLock<T>,
}

impl<T> Node<T> {
    /// The size and depth of a node with these children, each given with the bytes that its key takes.
    pub(super) fn measure<'a>(children: impl ExactSizeIterator<Item = (usize, &'a Value)>) -> (usize, usize) {
        let punctuation = 2 + children.len().saturating_sub(1);
        // Shared children can make the text longer than any memory, hence the saturation.
        children.fold((punctuation, 1), |(size, depth), (extra, child)| {
            (size.saturating_add(extra).saturating_add(child.size()), depth.max(child.depth() + 1))
        })
    }

    pub(super) fn new(contents: T, (size, depth): (usize, usize)) -> Arc<Self> {
        Arc::new(Self { size, depth, text: OnceLock::new(), contents: contents.into() })
    }

    pub(super) fn unparsed(text: &str, depth: usize) -> Arc<Self> {
        Arc::new(Self { size: text.len(), depth, text: Str::from(text).into(), contents: OnceLock::new() })
    }

    pub(super) fn keep_text(&self, text: &str) {
        self.text.get_or_init(|| text.into());
    }

    pub(super) fn parsed(&self) -> Option<&T> {
        self.contents.get()
    }

    /// The contents, which `take` gets out of the parsed text on first use.
    pub(super) fn contents(&self, take: impl FnOnce(Value) -> Option<T>) -> &T {
        self.contents.get_or_init(|| {
            // What wraps a payload, such as the context object, can be a little deeper than a payload may be.
            let parsed = self.text.get().and_then(|text| parse::parse_node(text, self.depth));
            parsed.and_then(take).expect("an unparsed node holds JSON that was serialized from a node of its kind")
        })
    }

    pub(super) fn into_contents(node: Arc<Self>) -> Option<T> {
        Arc::into_inner(node)?.contents.into_inner()
    }
}
