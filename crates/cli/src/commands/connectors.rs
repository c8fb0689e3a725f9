//! `interlog connectors`

use interlog_bridges::connectors::{Connector, Places};

use crate::output::{self, Cell, Table, paint, safe, style};

#[derive(clap::Args)]
pub struct Args {
    /// Print a JSON list
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    layers: Layers,
}

/// Which files declare connectors.
#[derive(clap::Args)]
pub struct Layers {
    /// Ignore the workspace's .interlog/connectors.toml
    #[arg(long)]
    no_workspace: bool,
}

impl Layers {
    pub fn places(&self) -> anyhow::Result<Places> {
        let mut places = Places::from_env()?;
        places.workspace_file.take_if(|_| self.no_workspace);
        Ok(places)
    }
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let places = args.layers.places()?;
    let connectors = places.list()?;
    if args.json {
        return output::json(&connectors);
    }
    let mut table = Table::new(["CONNECTOR", "AVAILABLE", "SOURCE", "MODEL", "MODE", "COMMAND"]);
    connectors.iter().for_each(|connector| table.row(row(connector)));
    table.print_or("No connectors.")?;
    output::note(paint(style::DIM, format!("\n{}", safe(&places.advice()))));
    Ok(())
}

fn row(connector: &Connector) -> [Cell; 6] {
    [
        Cell::styled(&connector.name, style::NAME),
        if connector.available { Cell::styled("yes", style::GOOD) } else { Cell::styled("no", style::DIM) },
        Cell::new(connector.source.as_str()),
        Cell::new(connector.model.as_deref().unwrap_or("-")),
        Cell::new(connector.mode.as_deref().unwrap_or("-")),
        Cell::new(&connector.command),
    ]
}
