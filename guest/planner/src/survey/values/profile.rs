//! Learns what a plan must know of the values: their spelling, the types that hold them, and the sizes that they need.
//!
//! The host's stats answer for the fields of local files whose spelling it knows, and the engine reads the rest. A
//! column that turns out to have a notation is measured a second time, in that.

use std::collections::{BTreeMap, BTreeSet};

use snowplan_model::protocol::text::{FieldStats, OtherKind, PlainKind};
use snowplan_model::request::Format;

use super::notation::{self, Given, Seen};
use super::probes::{self, ColumnProbe};
use super::{json_numbers, scanned_forms};
use crate::ask::questions::{Asked, Questions, Reply, ReplyRow, query};
use crate::decide::fields::incoming::{self, Measure};
use crate::sources::BatchSource;
use crate::sources::file_set::FileSet;
use crate::spec::Spec;
use crate::sql::date_format::DateFormat;
use crate::stored::facts::{Facts, Fineness, JsonNumbers, Layout};
use crate::survey::layout::odd_rows;
use crate::values::classify::{FAR_YEAR, Profile, ValueKind};
use crate::values::convert::Raw;
use crate::values::field_stats;
use crate::values::forms::{Form, Forms, Hindrance};
use crate::values::notation::Notation;

/// The notations of one file that are not the default, by column.
type Notations = BTreeMap<String, Notation>;

#[derive(Default)]
struct Findings {
    profiles: BTreeMap<String, Profile>,
    outgrown: BTreeMap<String, u32>,
    finer: BTreeMap<String, Fineness>,
    json_numbers: BTreeMap<String, JsonNumbers>,
}

/// False if it found ragged rows to set aside, and must read the values again without them.
pub(crate) fn survey(spec: &Spec, source: &BatchSource, questions: &mut Questions, facts: &mut Facts) -> Asked<bool> {
    let columns = incoming::resolve(spec, facts, source.reader.as_ref())?;
    let file_sets = source.reader.file_sets(facts);
    let mut found = Findings::default();
    let (mut asked, mut told) = (Vec::new(), Vec::new());
    for file_set in &file_sets {
        let (scanned, unread) =
            probes::divide(spec, file_set.layout, probes::of(spec, source.reader.as_ref(), facts, &columns, file_set));
        let (known, unread): (Vec<_>, _) =
            unread.into_iter().partition(|own| scanned_forms::suffice(file_set.layout, own));
        scanned.iter().chain(&known).for_each(|probe| found.take_stats(probe, probe.stats));
        asked.push(unread);
        told.push(known);
    }
    let mut seen = scanned_forms::by_file(source, questions, &file_sets, &told)?;
    let is_counted = |file_set: &FileSet| file_set.files.iter().all(|file| file.rows.is_some());
    let must_read = |n: usize| !asked[n].is_empty() || source.reader.must_scan(file_sets[n].layout);
    // A truncate becomes as many rows as there are keys.
    let counts_rows =
        !facts.applies_truncates() && (0..file_sets.len()).any(|n| must_read(n) || is_counted(&file_sets[n]));
    let read: Vec<usize> =
        (0..file_sets.len()).filter(|n| must_read(*n) || (counts_rows && !is_counted(&file_sets[*n]))).collect();
    let replies = ask(spec, source, questions, read.iter().map(|n| (&file_sets[*n], &asked[*n][..])))?;

    if replies.iter().flat_map(Reply::rows).any(|row| row.number("ragged") > 0) {
        odd_rows::find_ragged(spec, source, questions, facts)?;
        return Ok(false);
    }

    let mut rows: u64 = facts.files.iter().filter_map(|file| file.rows).sum();
    for (n, reply) in read.into_iter().zip(&replies) {
        let (file_set, probes) = (&file_sets[n], &asked[n]);
        rows += (file_set.layout.ragged.len() * file_set.files.len()) as u64;
        for row in reply.rows() {
            rows += if is_counted(file_set) { 0 } else { row.number("records") };
            found.take_row(probes, row);
        }
        for (file, own) in file_set.files.iter().zip(file_set.by_file(reply.rows().map(|row| (row.text("path"), row))))
        {
            if let Some(row) = own.first() {
                seen.entry(&file.name).or_default().extend(seen_in(probes, *row));
            }
        }
    }
    let mut sightings = Vec::new();
    for file_set in &file_sets {
        for file in &file_set.files {
            let (keys, columns) = seen.remove(file.name.as_str()).into_iter().flatten().unzip();
            sightings.push(Sighting { file: &file.name, layout: file_set.layout, keys, columns });
        }
    }
    let (notations, hindrances) = (judge(spec, &sightings), hindrances(&sightings, &found.profiles));
    let needs = json_numbers::needs(spec, &columns, &found.profiles);
    facts.layouts.iter_mut().for_each(|layout| json_numbers::read_typed(spec, layout, &needs));
    facts.json_numbers = found.json_numbers;
    (facts.rows, facts.profiles, facts.outgrown) = (counts_rows.then_some(rows), found.profiles, found.outgrown);
    (facts.finer, facts.hindrances) = (found.finer, hindrances);
    split_by_notation(facts, notations);
    Ok(true)
}

/// Measures again the columns that some file spells in a way of its own.
pub(crate) fn respelled(spec: &Spec, source: &BatchSource, questions: &mut Questions, facts: &mut Facts) -> Asked<()> {
    let keys: BTreeSet<String> = facts.layouts.iter().flat_map(|layout| layout.notations.keys().cloned()).collect();
    if keys.is_empty() {
        return Ok(());
    }
    let columns = incoming::resolve(spec, facts, source.reader.as_ref())?;
    let file_sets = source.reader.file_sets(facts);
    let mut found = Findings::default();
    let again = |file_set| {
        let all = probes::of(spec, source.reader.as_ref(), facts, &columns, file_set).into_iter();
        let own = all.filter(|probe| probe.measure.is_some() && keys.contains(&probe.column.key));
        let unread = own.filter(|probe| !found.take_respelled(probe));
        (file_set, unread.map(|probe| ColumnProbe { seen: None, ..probe }).collect::<Vec<_>>())
    };
    let asked: Vec<_> = file_sets.iter().map(again).filter(|(_, probes)| !probes.is_empty()).collect();
    let replies = ask(spec, source, questions, asked.iter().map(|(file_set, probes)| (*file_set, &probes[..])))?;
    for ((_, probes), reply) in asked.iter().zip(&replies) {
        reply.rows().for_each(|row| found.take_row(probes, row));
    }
    facts.profiles.extend(found.profiles);
    facts.outgrown.retain(|key, _| !keys.contains(key));
    facts.outgrown.extend(found.outgrown);
    facts.finer.retain(|key, _| !keys.contains(key));
    facts.finer.extend(found.finer);
    Ok(())
}

fn ask<'a>(
    spec: &Spec,
    source: &BatchSource,
    questions: &mut Questions,
    file_sets: impl Iterator<Item = (&'a FileSet<'a>, &'a [ColumnProbe<'a>])>,
) -> Asked<Vec<Reply>> {
    let mut asked = Vec::new();
    for (number, (file_set, probes)) in file_sets.enumerate() {
        let scan = source.reader.scan(questions, file_set);
        let sql = probes::query(spec, &scan, source.reader.blank(file_set.layout), probes);
        asked.push(query(format!("profile-{number}"), "read the values in the files", scan.statement(spec, sql)));
    }
    questions.ask_all(asked)
}

impl Findings {
    fn take_row(&mut self, probes: &[ColumnProbe], row: ReplyRow) {
        for (at, probe) in probes.iter().enumerate() {
            let key = probe.column.key.clone();
            let size = |name: &str| u32::try_from(row.number(&format!("{name}_{at}"))).unwrap_or(u32::MAX);
            if size("numbers") > 0 {
                let seen = match size("numbers") {
                    1 => JsonNumbers::Whole,
                    2 => JsonNumbers::Fractions,
                    _ => JsonNumbers::Doubles,
                };
                let known = self.json_numbers.entry(key.clone()).or_insert(seen);
                *known = seen.max(*known);
            }
            match probe.measure {
                Some(Measure::Kinds) => {
                    let bits = u64::from(size("kinds"));
                    let kinds = ValueKind::ALL.into_iter().filter(|kind| bits & kind.bit() != 0).collect();
                    let far_years = bits & FAR_YEAR != 0;
                    let profile = Profile { kinds, digits: size("digits"), scale: size("scale"), far_years };
                    self.profiles.entry(key).or_default().absorb(profile);
                }
                Some(Measure::Outgrowth(_) | Measure::Drift(_)) => {
                    if size("size") > 0 {
                        let needed = self.outgrown.entry(key.clone()).or_default();
                        *needed = size("size").max(*needed);
                    }
                    if row.get(&format!("finer_{at}")).is_some() {
                        let needed = self.finer.entry(key).or_default();
                        needed.scale = needed.scale.max(size("finer"));
                        needed.has_offset |= size("offsets") > 0;
                    }
                }
                None => {}
            }
        }
    }

    /// False if the engine must measure the column in its notation.
    fn take_respelled(&mut self, probe: &ColumnProbe) -> bool {
        let Some(stats) = probe.stats.filter(|_| probe.slot.raw == Raw::Text) else { return false };
        let plain = field_stats::as_plain(stats, probe.slot.spelling.notation);
        let Some(mut plain) = plain.filter(|plain| probe.is_answered_by(plain)) else { return false };
        plain.kinds.extend(stats.has_other(OtherKind::NullWord).then_some(PlainKind::Word));
        self.take_stats(probe, Some(&plain));
        true
    }

    fn take_stats(&mut self, probe: &ColumnProbe, stats: Option<&FieldStats>) {
        let (Some(Measure::Kinds), Some(FieldStats { kinds, digits, scale, far_years, .. })) = (probe.measure, stats)
        else {
            return;
        };
        let kind = |kind: PlainKind| match kind {
            PlainKind::Boolean => ValueKind::Boolean,
            PlainKind::Integer => ValueKind::Integer,
            PlainKind::Decimal | PlainKind::Thousandths => ValueKind::Decimal,
            PlainKind::Float => ValueKind::Float,
            PlainKind::Date => ValueKind::Date,
            PlainKind::Timestamp => ValueKind::Timestamp,
            PlainKind::Instant => ValueKind::Instant,
            PlainKind::Time => ValueKind::Time,
            PlainKind::Nested => ValueKind::Nested,
            PlainKind::Word | PlainKind::Other => ValueKind::Text,
        };
        let profile =
            Profile { kinds: kinds.iter().map(kind).collect(), digits: *digits, scale: *scale, far_years: *far_years };
        self.profiles.entry(probe.column.key.clone()).or_default().absorb(profile);
    }
}

/// How each column of one file is written.
struct Sighting<'a> {
    file: &'a str,
    layout: &'a Layout,
    keys: Vec<String>,
    columns: Vec<Seen>,
}

impl<'a> Sighting<'a> {
    fn separator(&self) -> Option<&'a str> {
        if self.layout.format == Format::Csv { self.layout.options.text("FIELD_DELIMITER") } else { None }
    }
}

fn seen_in(probes: &[ColumnProbe], row: ReplyRow) -> Vec<(String, Seen)> {
    let seen = |(at, probe): (usize, &ColumnProbe)| {
        Some((probe.column.key.clone(), Seen { forms: Forms(row.number(&format!("forms_{at}"))), ..probe.seen? }))
    };
    probes.iter().enumerate().filter_map(seen).collect()
}

/// By file. Another file never settles a notation, but it can cast doubt on one.
fn judge(spec: &Spec, sightings: &[Sighting]) -> BTreeMap<String, Notations> {
    let with_commas = sightings.iter().filter(|own| own.columns.iter().any(Seen::has_decimal_commas));
    let with_commas: BTreeSet<&str> = with_commas.filter_map(Sighting::separator).collect();
    let mut notations = BTreeMap::new();
    for own in sightings {
        let given = Given {
            decimal: spec.source.decimal_separator,
            order: incoming::date_formats(spec, own.layout).iter().find_map(DateFormat::order),
            commas_nearby: own.separator().is_some_and(|separator| with_commas.contains(separator)),
            separator: own.separator(),
        };
        let judged = own.keys.iter().cloned().zip(notation::judge(&own.columns, given));
        notations.insert(own.file.into(), judged.filter(|(_, notation)| *notation != Notation::default()).collect());
    }
    notations
}

fn hindrances(sightings: &[Sighting], profiles: &BTreeMap<String, Profile>) -> BTreeMap<String, Hindrance> {
    let mut all: BTreeMap<&String, Forms> = BTreeMap::new();
    for (key, seen) in sightings.iter().flat_map(|own| own.keys.iter().zip(&own.columns)) {
        if seen.family.is_none() {
            all.entry(key).or_default().0 |= seen.forms.0;
        }
    }
    // Forms are those of text, and so leave out JSON's own numbers.
    let is_number = |kind: &ValueKind| [ValueKind::Integer, ValueKind::Decimal, ValueKind::Float].contains(kind);
    for (_, forms) in
        all.iter_mut().filter(|(key, _)| profiles.get(**key).is_some_and(|own| own.kinds.iter().any(is_number)))
    {
        forms.0 |= Forms::of(&[Form::Bare]).0;
    }
    all.into_iter().filter_map(|(key, forms)| Some((key.clone(), forms.hindrance()?))).collect()
}

/// Files that shared a layout keep sharing one only if they are spelled alike.
fn split_by_notation(facts: &mut Facts, mut notations: BTreeMap<String, Notations>) {
    let (before, mut numbers) = (std::mem::take(&mut facts.layouts), BTreeMap::new());
    for file in &mut facts.files {
        let Some(old) = file.layout else { continue };
        let own = notations.remove(&file.name).unwrap_or_default();
        file.layout = Some(*numbers.entry((old, own)).or_insert_with_key(|(_, own)| {
            facts.layouts.push(Layout { notations: own.clone(), ..before[old].clone() });
            facts.layouts.len() - 1
        }));
    }
}
