use proptest::prelude::*;
use stepwell_query::{
    MAX_DEPTH, Str, Value,
    packed::{self, Packer, Unpacker, ValueReader},
};

fn parse(text: &str) -> Value {
    Value::parse(text).unwrap()
}

fn values() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        "-?(0|[1-9][0-9]{0,3})\\.[0-9]{1,3}".prop_map(|text| parse(&text)),
        "(?s).{0,30}".prop_map(Value::from),
        (0..3000usize).prop_map(|length| "x".repeat(length).into()),
    ];
    scalar.prop_recursive(4, 60, 24, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..6).prop_map(Value::from),
            prop::collection::vec(("[a-e\"]{1,2}", inner), 0..24).prop_map(Value::object),
        ]
    })
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn text_has_the_known_size_and_parses_back(value in values()) {
        let text = value.to_text();
        prop_assert_eq!(text.len(), value.size());
        prop_assert_eq!(&parse(&text), &value);
        let lazy = Value::parse_lazily(&text).unwrap();
        prop_assert_eq!((lazy.size(), lazy.depth(), &lazy), (value.size(), value.depth(), &value));
        let pretty = serde_json::to_string_pretty(&serde_json::from_str::<serde_json::Value>(&text).unwrap()).unwrap();
        prop_assert_eq!(parse(&pretty), value);
    }

    #[test]
    fn the_members_of_a_lazy_object_are_those_of_a_parsed_one(inner in values(), padding in 0..400_usize) {
        let padding = Value::from("x".repeat(padding));
        let child = Value::object([("inner", inner.clone()), ("padding", padding.clone())]);
        let list = Value::from(vec![padding, inner]);
        let outer = Value::object([("child", child.clone()), ("list", list), ("nested", Value::object([("child", child)]))]);
        let lazy = Value::parse_lazily(&outer.to_text()).unwrap();
        for (name, member) in outer.as_object().unwrap() {
            let found = lazy.get(name).unwrap();
            prop_assert_eq!((found.to_text(), found.size(), found.depth()), (member.to_text(), member.size(), member.depth()));
            prop_assert_eq!(found, member);
        }
    }

    #[test]
    fn accepts_exactly_what_serde_json_accepts(text in r#"([\[\]{}:," \\]|true|null|-|0|1|\.|u0041|"a"){0,10}"#) {
        prop_assert_eq!(Value::parse_lazily(&text), Value::parse(&text));
        prop_assert_eq!(Value::parse(&text).is_ok(), serde_json::from_str::<serde_json::Value>(&text).is_ok());
    }

    #[test]
    fn packed_values_come_back(first in values(), second in values()) {
        let both = [first.clone(), Value::from(vec![first, second])];
        let mut packer = Packer::default();
        for has_parts in [false, true] {
            let mut indexes = [0; 2];
            let blob = packed::write(has_parts.then_some(&mut packer), |values, _| {
                indexes = both.each_ref().map(|value| values.index_of(value));
            });
            let mut unpacker = Unpacker::default();
            for (number, part) in packer.take_parts() {
                unpacker.add(number, &part).unwrap();
            }
            let (mut values, _) = ValueReader::split(&blob).unwrap();
            unpacker.supply(&mut values);
            for (index, value) in indexes.into_iter().zip(&both) {
                let back = values.value_at(index).unwrap();
                prop_assert_eq!((back.to_text(), back.depth()), (value.to_text(), value.depth()));
                prop_assert_eq!(&back, value);
            }
        }
    }

    #[test]
    fn strings_order_by_utf16(left in "[a\u{ffff}\u{10000}é]{0,4}", right in "[a\u{ffff}\u{10000}è]{0,4}") {
        prop_assert_eq!(Str::cmp_utf16(&left, &right), left.encode_utf16().cmp(right.encode_utf16()));
    }
}

#[test]
fn numbers_keep_their_spelling_and_compare_by_value() {
    assert_eq!(parse("[0.0, 1e3, -0, 9007199254740993, 1.50]").to_string(), "[0.0,1e3,0,9007199254740993,1.50]");
    assert_eq!(parse("[0.0, 1e3, -0]"), parse("[0, 1000, 0]"));
    assert_ne!(parse("9007199254740993"), parse("9007199254740992.0"));
}

#[test]
fn a_repeated_key_keeps_its_place_and_takes_the_last_value() {
    assert_eq!(parse(r#"{"a":1,"b":2,"a":3,"c":4}"#).to_string(), r#"{"a":3,"b":2,"c":4}"#);
}

#[test]
fn surrogates_pair_up_or_are_replaced() {
    assert_eq!(parse(r#""\ud83d\ude00 \ud83d\u0041""#).as_str(), Some("😀 \u{fffd}A"));
}

#[test]
fn deep_nesting_is_refused() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert_eq!(parse(&nested(MAX_DEPTH)).depth(), MAX_DEPTH);
    assert!(Value::parse(&nested(1_000_000)).unwrap_err().problem.contains("nested deeper"));
}

#[test]
fn an_unchanged_large_member_is_stored_once() {
    let mut payload = Value::object([("large", "x".repeat(100_000).into())]);
    let mut packer = Packer::default();
    let mut stored = 0;
    for turn in 0..100 {
        payload = payload.as_object().unwrap().with("turn", turn.into()).into();
        stored += packed::write(Some(&mut packer), |values, _| _ = values.index_of(&payload)).len();
        stored += packer.take_parts().iter().map(|(_, part)| part.len()).sum::<usize>();
    }
    assert!(stored < 110_000, "{stored} bytes");
}

/// Stores one value after another, as the commits of a loop do, and reads each back.
#[derive(Default)]
struct Series {
    packer: Packer,
    parts: Vec<Vec<u8>>,
    bytes: usize,
}

impl Series {
    /// With `reloads`, the packer then knows only what that reading needed.
    fn store(&mut self, value: &Value, reloads: bool) {
        let mut index = 0;
        let blob = packed::write(Some(&mut self.packer), |values, _| index = values.index_of(value));
        let parts = self.packer.take_parts();
        self.bytes += blob.len() + parts.iter().map(|(_, part)| part.len()).sum::<usize>();
        self.parts.extend(parts.into_iter().map(|(_, part)| part));

        let mut needed = std::collections::BTreeSet::new();
        let mut pending = packed::needs(&blob).unwrap();
        while let Some(number) = pending.pop() {
            if needed.insert(number) {
                pending.extend(packed::needs(&self.parts[number as usize]).unwrap());
            }
        }
        let mut unpacker = Unpacker::default();
        for number in needed {
            unpacker.add(number, &self.parts[number as usize]).unwrap();
        }
        let (mut values, _) = ValueReader::split(&blob).unwrap();
        unpacker.supply(&mut values);
        let back = values.value_at(index).unwrap();
        assert_eq!((back.to_text(), back.depth()), (value.to_text(), value.depth()));
        if reloads {
            self.packer = unpacker.into_packer(self.packer.part_count());
        }
    }
}

#[test]
fn a_list_that_grows_or_shrinks_at_one_end_costs_little_for_each_change() {
    let item = |number: usize| Value::from(format!("item {number:050}"));
    let changes: [fn(&mut Vec<Value>, Value); 3] =
        [Vec::push, |list, item| list.insert(0, item), |list, _| drop(list.remove(0))];
    for (change, reloads) in changes.into_iter().flat_map(|change| [(change, false), (change, true)]) {
        let mut list: Vec<_> = (0..700).map(item).collect();
        let mut series = Series::default();
        for number in 0..600 {
            change(&mut list, item(number));
            series.store(&list.clone().into(), reloads);
        }
        // Each version in full would take over 13 MB.
        assert!(series.bytes < 600_000, "{} bytes", series.bytes);
    }
}

#[test]
fn texts_come_back_after_any_edits() {
    for seed in 0..30 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut series = Series::default();
        let mut characters = Vec::new();
        for _ in 0..60 {
            let start = random.usize(..=characters.len());
            let end = characters.len().min(start + random.usize(..200));
            let length = if characters.len() < 2000 { 2000 } else { random.usize(..300) };
            // These share their first or their last bytes, so an overlap often ends inside one.
            let new: Vec<char> = (0..length).filter_map(|_| random.choice(['é', 'è', 'ȩ', '"', 'a'])).collect();
            characters.splice(start..end, new);
            let text = Value::from(String::from_iter(&characters));
            let value = if seed % 2 == 0 { text } else { Value::parse_lazily(&format!("[{text}]")).unwrap() };
            series.store(&value, random.bool());
        }
    }
}

#[test]
fn a_large_member_of_a_lazy_object_loses_its_repeated_keys() {
    let padding = "x".repeat(300);
    let text = format!(r#"{{"outer":{{"a":0,"list":[{{"a":1,"b":0,"a":2}}],"padding":"{padding}"}}}}"#);
    let member = Value::parse_lazily(&text).unwrap().get("outer").unwrap().to_text();
    assert_eq!(member.as_str(), format!(r#"{{"a":0,"list":[{{"a":2,"b":0}}],"padding":"{padding}"}}"#));
}
