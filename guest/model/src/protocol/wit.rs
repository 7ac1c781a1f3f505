//! Pairs each type of `wit/planner/planner.wit` with the model's, for the component and for its host.

/// Defines `Convert`, both ways, between the model's types and the bindings in the module `$wit`. It does not compile
/// if the WIT, the model and this list differ in a field or a case.
#[macro_export]
macro_rules! wit_conversions {
    ($wit:ident) => {
        mod conversions {
            use std::collections::{BTreeMap, BTreeSet};

            use $crate::checkup::*;
            use $crate::outline::*;
            use $crate::plan::*;
            use $crate::protocol::commands::*;
            use $crate::protocol::questions::*;
            use $crate::protocol::runs::*;
            use $crate::protocol::text::*;
            use $crate::protocol::*;
            use $crate::rule::*;
            use $crate::suggestion::*;
            use $crate::{Dialect, wit_conversions as pair};

            use super::$wit as wit;

            pub(super) trait Convert<T> {
                fn convert(self) -> T;
            }

            pair!(@same (), String, bool, char, u32, u64, i32);
            pair!(@one usize => u64, |number| number as u64);
            pair!(@one u64 => usize, |number| number.try_into().unwrap_or(usize::MAX));
            pair!(@one Dialect => wit::Dialect, |own| match own {
                Dialect::Snowflake => wit::Dialect::Snowflake,
                Dialect::DuckDb => wit::Dialect::Duckdb,
            });
            pair!(@one wit::Dialect => Dialect, |own| match own {
                wit::Dialect::Snowflake => Dialect::Snowflake,
                wit::Dialect::Duckdb => Dialect::DuckDb,
            });
            pair!(@one BTreeMap<String, String> => Vec<(String, String)>, |map| map.into_iter().collect());
            pair!(@one Vec<(String, String)> => BTreeMap<String, String>, |pairs| pairs.into_iter().collect());
            pair!(@items Vec => Vec);
            pair!(@items BTreeSet => Vec);
            pair!(@items Vec => BTreeSet: Ord);

            impl<A: Convert<B>, B> Convert<Option<B>> for Option<A> {
                fn convert(self) -> Option<B> {
                    self.map(A::convert)
                }
            }

            impl<A: Convert<C>, B: Convert<D>, C, D> Convert<Result<C, D>> for Result<A, B> {
                fn convert(self) -> Result<C, D> {
                    self.map(A::convert).map_err(B::convert)
                }
            }

            impl<A: Convert<C>, B: Convert<D>, C, D> Convert<(C, D)> for (A, B) {
                fn convert(self) -> (C, D) {
                    (self.0.convert(), self.1.convert())
                }
            }

            pair!(@records
                Context { dialect run_id borrowed dry_run pins_files }
                SurveyedLoad { request facts }
                SessionNeeds { locks role warehouse query_tag }
                Refusal { kind message advice load key suggestions }
                Suggestion { key value reason columns }
                Inquiry { notes questions }
                Resume { notes answers }
                Question { id purpose ask tolerates undo }
                Failure { code is_bad_data message }
                ResultRows { columns rows }
                FileSearch { path pattern }
                FileListing { files is_folder }
                FolderSearch { folder part }
                FileHead { text complete }
                FileVersion { sha256 modified_micros }
                SheetName { path sheet }
                Sheet { name has_cells }
                RowBatch { rows size }
                RuleCall { path sha256 input }
                RuleAnswer { sha256 decision }
                SampleUpload { sql files }
                SampleLoad { request files }
                SampleCounts { rows_read inserted updated }
                Input { columns keys options }
                InputColumn { name kind }
                Decision { nodes rank keys keep delete }
                FunctionCall { function arguments }
                Term { value highest_wins }
                Key { column value }
                TextFile { path format }
                TextFiles { paths format }
                TextFormat { encoding csv sheet records }
                Delimited { separator line_break quote escape trim skip_lines skip_records width header rules }
                RowRules { spare_fields skip_footer marks_ragged doubts_quotes }
                FileReport { rows blank_rows irregular keys members first_line short_lines field_stats not_object ragged arrays flaw }
                RaggedRows { count line fields are_last }
                FieldStats { kinds digits scale long_numbers far_years has_null_mark has_empty_quotes others }
                OtherStats { kinds digits scale }
                Plan { format_version session_bound dialect run_id table mode summary outline changes notes steps }
                Step { phase purpose statement effect only_if expectations counters warnings hazards stale_on load output }
                ListedTable { table run_ids columns }
                ListedColumn { name data_type is_key }
                UndoRuns { run and_later }
                EraseKey { columns in_every_table }
                Statement { sql parameters uploads advice confidential }
                RowRange { start end }
                FileCopies { sql files }
                Expectation { column comparison value message advice explanation }
                Explanation { sql template }
                Counter { name column factor }
                Caution { column message code }
                Change { action subject detail }
                Note { kind text code }
                Outline { effect rows source files more_files columns checks suggestions differences }
                OutlineColumn { name source source_text data_type change tags }
                OutlineCheck { text condition }
                ColumnDifferences { added widened lacked left_out }
                Checked { id outcome claim consequence details grants code message }
                FailedRun { kind table reason code query_id elapsed_ms facts }
            );
            pair!(@open_record Run {
                run_id table mode outcome recorded_at elapsed_ms rows_read inserted updated deleted duplicates skipped
                rejected source file_count files added_columns widened_columns variables error_kind error_table
                error_reason error_code query_id
            });
            pair!(@variants
                Pause { Ask(x) Refused(x) }
                SuggestedValue { Settled(x) Choices(x) }
                Tolerated { Code(x) BadData Any }
                Ask {
                    Sql(x) EmbeddedSql(x) ListFiles(x) ListMembers(x) FolderHolds(x) FileHeads(x) FileReports(x)
                    SummedReports(x) FileVersions(x)
                    ListSheets(x) SheetHead(x) RealPaths(x) WatchFiles(x) ListRows Rule(x) UploadSamples(x) LoadSamples(x)
                }
                Answer {
                    Done Failed(x) Rows(x) Files(x) Heads(x) Reports(x) Versions(x) Sheets(x) Paths(x) RowBatches(x)
                    Decided(x) Loaded(x)
                }
                Node { Column(x) Text(x) Number(x) Boolean(x) Call(x) }
                Segment { Key(x) Index(x) }
                Flaw {
                    Ragged(x) OpenQuote TextAfterQuote SwallowedRows UnquotableBreak Encoding NotJson LoneSurrogate
                    RepeatedKey NoRecords TooLong TooDeep TooWide
                }
                Parameter {
                    Folder Rows(x) LocalPath(x) OpenFile(x) CleanCopy(x) JoinedCopy(x) AvroCopy(x) DeltaCopy(x) Checked(x)
                    Count(x) ElapsedMs Given(x)
                }
                TableCommand { DiffLoad DiffRun(x) Verify(x) Undo(x) Why(x) Erase(x) }
                Output { Counts(x) Pages Warnings }
                ListedType { Boolean Number(x) Float Text Binary Date Time Timestamp Instant Json }
                StaleOn { Unmet SampleFailed Done Code(x) }
                SurveyMode { Thorough Sampled LocalFiles Nothing }
                NamesOf { Files Tables PrimaryKey }
                RefusalKind { BadRequest DataRefused PluginFault }
                Effect { None Begins Commits Publishes }
                Comparison { Equals AtLeast AtMost }
                Count {
                    RowsRead Inserted Updated Deleted Duplicates Skipped Rejected SkippedOlder SkippedUnchanged
                    SkippedDeletedBefore EmptyRows Erased ChildrenInserted ChildrenDeleted
                }
                Action { Add Change Remove }
                NoteKind { Warning Detail Assumption Skipped Rule }
                WarningCode {
                    MissingColumn ShadowedField TypeKept IgnoredFileFormat OutdatedSnapshot NoSchema
                    NewSourceColumn LongStatement RequestChanged DryRunOverlap CheckFails NotErased CountMissing CleanUpFailed
                }
                Standing { Holds NotChecked Warning Fails Unsafe }
            );
            pair!(@flags PlainKind as PlainKinds {
                Boolean BOOLEAN, Integer INTEGER, Decimal DECIMAL, Thousandths THOUSANDTHS, Float FLOAT, Date DATE,
                Timestamp TIMESTAMP, Instant INSTANT, Time TIME, Nested NESTED, Word WORD, Other OTHER
            });
            pair!(@flags OtherKind as OtherKinds {
                NullWord NULL_WORD, Comma COMMA, CommaOrThousands COMMA_OR_THOUSANDS, DayFirst DAY_FIRST,
                MonthFirst MONTH_FIRST, SameEitherWay SAME_EITHER_WAY, EitherFirst EITHER_FIRST, Slashes SLASHES,
                Points POINTS, Hyphens HYPHENS, ToDays TO_DAYS, ToMinutes TO_MINUTES, ToSeconds TO_SECONDS
            });
            pair!(@open_enum Phase { Prepare Stage Check Evolve Publish CleanUp });
            pair!(@open_enum Hazard {
                ReplacesRows DeletesRows AltersTable RecreatesTable RunsRequestSql TrustsStableColumns ChangesTypes
                DeletesMissingRows RewritesHistory ReplacesSlice UndoesRun ErasesKey
            });
        }
    };
    (@one $from:ty => $to:ty, |$value:ident| $converted:expr) => {
        impl Convert<$to> for $from {
            fn convert(self) -> $to {
                let $value = self;
                $converted
            }
        }
    };
    (@same $($name:ty),+) => {
        $(pair!(@one $name => $name, |value| value);)+
    };
    (@items $from:ident => $to:ident $(: $bound:ident)?) => {
        impl<A: Convert<B>, B $(: $bound)?> Convert<$to<B>> for $from<A> {
            fn convert(self) -> $to<B> {
                self.into_iter().map(A::convert).collect()
            }
        }
    };
    (@records $($name:ident { $($field:ident)+ })+) => {$(
        pair!(@one $name => wit::$name, |own| wit::$name { $($field: own.$field.convert()),+ });
        pair!(@one wit::$name => $name, |own| $name { $($field: own.$field.convert()),+ });
    )+};
    (@variants $($name:ident { $($case:ident $(($x:ident))?)+ })+) => {$(
        pair!(@one $name => wit::$name, |own| match own { $($name::$case $(($x))? => wit::$name::$case $(($x.convert()))?),+ });
        pair!(@one wit::$name => $name, |own| match own { $(wit::$name::$case $(($x))? => $name::$case $(($x.convert()))?),+ });
    )+};
    (@flags $name:ident as $flags:ident { $($case:ident $flag:ident),+ }) => {
        pair!(@one EnumSet<$name> => wit::$flags, |own| {
            own.iter().fold(wit::$flags::empty(), |all, one| all | match one { $($name::$case => wit::$flags::$flag),+ })
        });
        pair!(@one wit::$flags => EnumSet<$name>, |own| {
            let mut converted = EnumSet::new();
            $(if own.contains(wit::$flags::$flag) { converted |= $name::$case; })+
            converted
        });
    };
    // Another crate can neither write a literal of a `non_exhaustive` type, nor match all of its cases.
    (@open_record $name:ident { $($field:ident)+ }) => {
        pair!(@one $name => wit::$name, |own| wit::$name { $($field: own.$field.convert()),+ });
        pair!(@one wit::$name => $name, |own| {
            let mut converted = $name::default();
            $(converted.$field = own.$field.convert();)+
            converted
        });
    };
    (@open_enum $name:ident { $($case:ident)+ }) => {
        const _: () = assert!([$($name::$case),+].len() == $name::ALL.len());
        pair!(@one $name => wit::$name, |own| match own { $($name::$case => wit::$name::$case,)+ _ => unreachable!() });
        pair!(@one wit::$name => $name, |own| match own { $(wit::$name::$case => $name::$case),+ });
    };
}
