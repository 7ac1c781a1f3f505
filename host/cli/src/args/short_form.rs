//! The flags that stand for a request's file.

use clap::Args;
use clap::builder::PossibleValuesParser;
use snowplan::request::Mode;

#[derive(Args)]
pub(crate) struct ShortArgs {
    /// The table that the data belongs in: [database.][schema.]table
    #[arg(long, value_name = "TABLE", conflicts_with = "path")]
    pub(crate) table: Option<String>,
    /// Keep one row for each value of this column; repeat it for a key of several
    #[arg(long = "key", value_name = "COLUMN")]
    pub(crate) keys: Vec<String>,
    /// Of two rows of one key, the one that is higher in this column wins; repeat it to break ties
    #[arg(long, value_name = "COLUMN")]
    pub(crate) rank: Vec<String>,
    /// [default: merge with --key, and append without]
    #[arg(long, value_parser = PossibleValuesParser::new(Mode::ALL.iter().map(|mode| mode.name())))]
    pub(crate) mode: Option<String>,
    /// Any other key of a request, such as source.skip_footer=1; repeat it for several
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = setting)]
    pub(crate) settings: Vec<(String, String)>,
}

fn setting(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("write KEY=VALUE, such as source.skip_footer=1")?;
    Ok((key.trim().into(), value.trim().into()))
}
