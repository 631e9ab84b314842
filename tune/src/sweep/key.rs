//! Setting a key of a scenario's file, so that the reader checks the value like any other.

use smsched_sim::Scenario;
use toml::Value;

use super::Quantity;
use crate::Error;
use crate::wording::{quoted, suggestion};

pub(super) fn set(scenario: &Scenario, key: &str, value: Quantity) -> Result<Scenario, Error> {
    let mut file: toml::Table =
        (scenario.to_toml().parse()).expect("a scenario is written as TOML");
    // A file leaves out the tables that hold only defaults.
    let empty = || Value::Table(toml::Table::new());
    file.entry("host").or_insert_with(empty);
    if after(key, "process").is_some()
        && let Value::Table(processes) = file.entry("process").or_insert_with(empty)
    {
        for name in scenario.tasks.iter().flat_map(|it| &it.process) {
            processes.entry(name).or_insert_with(empty);
        }
    }
    let mut file = Value::Table(file);
    let place = find(&mut file, key)
        .map_err(|problem| Error::Invalid(format!("cannot vary {}: {problem}", quoted(key))))?;
    *place = match value {
        Quantity::Number(number) if number.fract() == 0.0 => Value::Integer(number as i64),
        Quantity::Number(number) => Value::Float(number),
        Quantity::Time(time) => Value::String(format!("{:.3}ns", time.picos() as f64 / 1e3)),
        Quantity::Bytes(bytes) => Value::String(format!("{bytes}B")),
        Quantity::Percent(_) => Value::String(value.to_string()),
    };
    let text = toml::to_string(&file).expect("a table can be written");
    Ok(Scenario::parse(&text)?)
}

/// The value at a dotted path. The last key is added where it is missing, since it has a default.
fn find<'a>(value: &'a mut Value, path: &str) -> Result<&'a mut Value, String> {
    let (head, rest) = match &*value {
        // A name may hold dots itself.
        Value::Table(table) => (table.keys())
            .filter_map(|name| after(path, name).map(|rest| (&path[..name.len()], rest)))
            .max_by_key(|(name, _)| name.len()),
        _ => None,
    }
    .unwrap_or_else(|| path.split_once('.').unwrap_or((path, "")));
    let inner = match value {
        Value::Table(table) => {
            if !rest.is_empty() && !table.contains_key(head) {
                let names: Vec<&str> = table.keys().map(String::as_str).collect();
                return Err(format!(
                    "there is no {}; {}",
                    quoted(head),
                    suggestion(head, &names)
                ));
            }
            table.entry(head).or_insert(Value::Integer(0))
        }
        Value::Array(items) => {
            let last = items.len().saturating_sub(1);
            let item = head
                .parse()
                .ok()
                .and_then(|index: usize| items.get_mut(index));
            item.ok_or(format!(
                "a list has the items 0 to {last}, and no {}",
                quoted(head)
            ))?
        }
        _ => return Err(format!("a single value has no part {}", quoted(head))),
    };
    if rest.is_empty() {
        Ok(inner)
    } else {
        find(inner, rest)
    }
}

/// What follows `name` in a path that starts with it.
fn after<'a>(path: &'a str, name: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(name)?;
    if rest.is_empty() {
        Some(rest)
    } else {
        rest.strip_prefix('.')
    }
}
