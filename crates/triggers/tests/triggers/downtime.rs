//! What a schedule does about the firings that fall while no server runs.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use stepwell_engine::{
    Engine, Observer, Progress, Settings, VirtualClock,
    arn::Scope,
    catalog::{self, NewMachine},
};
use stepwell_project::{Config, Source};
use stepwell_store::Store;
use stepwell_tasks::Router;
use stepwell_triggers::{TriggerSet, Triggers};

/// The time of day in the input of each execution that has ended.
#[derive(Default)]
struct Firings(Mutex<Vec<String>>);

impl Observer for Firings {
    fn observe(&self, Progress { record, .. }: &Progress<'_>) {
        let time = record.output().and_then(|output| output.as_str());
        self.0.lock().unwrap().extend(time.map(|time| time["2027-01-01T".len()..][..5].to_owned()));
    }
}

/// Serves for some minutes from a time of day, and gives the firings.
async fn serve(store: &Store, keys: &str, from: &str, minutes: u64) -> Vec<String> {
    let text = format!("[[schedules]]\nname = 'tick'\nstate_machine = 'Echo'\ninput_path = '$.time'\n{keys}");
    let (config, scope) = (Config::parse(&Source::new("stepwell.toml", text)).unwrap(), Scope::default());
    let (firings, clock) =
        (Arc::new(Firings::default()), VirtualClock::starting_at(format!("2027-01-01T{from}Z").parse().unwrap()));
    let settings = Settings { clock: Arc::new(clock), observers: vec![firings.clone()], ..Settings::default() };
    let engine = Engine::open(store.clone(), Arc::new(Router::new(&Default::default()).unwrap()), settings);
    let definition = r#"{"StartAt": "Echo", "States": {"Echo": {"Type": "Succeed"}}}"#.into();
    let machine = NewMachine {
        name: "Echo".into(),
        settings: catalog::Settings { definition, ..Default::default() },
        ..Default::default()
    };
    engine.catalog().create_machine(&scope, &machine, engine.now()).await.unwrap();

    let triggers = Triggers::new(TriggerSet::read(&config, &scope).await.unwrap());
    triggers.open(engine.clone(), store.clone()).await.unwrap();
    tokio::time::sleep(Duration::from_mins(minutes)).await;
    triggers.stop();
    engine.shutdown().await;
    let mut times = firings.0.lock().unwrap().clone();
    times.sort();
    times
}

#[tokio::test(start_paused = true)]
async fn missed_says_which_are_made_late() {
    for (missed, expected) in [
        ("", &["09:40", "09:50"][..]),
        ("missed = 'all'", &["09:20", "09:30", "09:40", "09:50"]),
        ("missed = 'skip'", &["09:50"]),
    ] {
        let (store, keys) = (Store::memory().unwrap(), format!("expression = 'rate(10 minutes)'\n{missed}"));
        assert_eq!(serve(&store, &keys, "09:00", 15).await, ["09:00", "09:10"]);
        assert_eq!(serve(&store, &keys, "09:45", 10).await, expected, "{missed}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_single_time_fires_once_and_a_new_expression_starts_afresh() {
    let (store, keys) = (Store::memory().unwrap(), "expression = 'at(2027-01-01T10:00:00)'");
    assert!(serve(&store, keys, "09:00", 5).await.is_empty());
    assert_eq!(serve(&store, keys, "11:00", 5).await, ["10:00"]);
    assert!(serve(&store, keys, "12:00", 5).await.is_empty());
    assert_eq!(serve(&store, "expression = 'cron(2 * * * ? *)'", "13:00", 5).await, ["13:02"]);
}
