use stepwell_query::{
    Object, Value,
    jsonata::{Environment, Expression, States},
    jsonpath::Path,
    patience::with_relief,
};

/// Whether `work` needs relief. Its result must not depend on that.
fn is_relieved<T: PartialEq + std::fmt::Debug>(work: impl Fn() -> T) -> bool {
    let (result, is_relieved) = with_relief(|evaluate| evaluate(), &work);
    assert_eq!(result, work());
    is_relieved
}

fn jsonata(text: &str) -> (String, u64) {
    let (variables, now, random) = (&Object::default(), jiff::Timestamp::UNIX_EPOCH, &mut fastrand::Rng::with_seed(1));
    let environment = Environment { variables, states: States::default(), now, random };
    (format!("{:?}", Expression::parse(text).unwrap().evaluate(environment)), random.u64(..))
}

#[test]
fn only_expressions_that_take_long_are_relieved() {
    assert!(!is_relieved(|| jsonata("[1..100].$random()")));
    assert!(!is_relieved(|| jsonata("$error('soon')")));
    assert!(is_relieved(|| jsonata("$sum([1..50000].$random())")));
    assert!(is_relieved(|| jsonata("([1..50000].$random(); $error('late'))")));
}

#[test]
fn many_quick_expressions_add_up() {
    assert!(is_relieved(|| (0..1000).map(|_| jsonata("[1..100].$random()")).collect::<Vec<_>>()));
}

#[test]
fn only_paths_that_take_long_are_relieved() {
    let select = |path, input: &Value| {
        Path::parse(path).unwrap().evaluate(input, &Value::Null, &Object::default()).map_err(|error| error.to_string())
    };
    let numbers = |count: i32| (0..count).map(Value::from).collect::<Value>();
    assert!(!is_relieved(|| select("$..*", &numbers(100))));
    assert!(is_relieved(|| select("$..*", &numbers(100_000))));
    assert!(is_relieved(|| select("$[?(@ =~ /(a|aa)*c/)]", &vec![Value::from("a".repeat(24))].into())));
}
