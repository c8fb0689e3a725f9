//! `interlog init`

use std::sync::Arc;

use anyhow::{Context, ensure};
use interlog_core::Principal;
use interlog_core::access::{TokenChange, TokenRecord};
use interlog_core::model::{
    CreateTokenRequest, CreateTokenResponse, GetPolicyRequest, PutPolicyRequest, Role,
};
use interlog_engine::{Config, Engine, Ledger};
use interlog_store::Store;
use interlog_store::embedded::Embedded;

use crate::office::Office;
use crate::output::{self, Cell, Table, style};
use crate::storage::StorageArgs;

#[derive(clap::Args)]
#[command(after_help = "Example:
  interlog init --person ana --person bo --agent billing-bot")]
pub struct Args {
    #[command(flatten)]
    storage: StorageArgs,
    /// Someone who answers. Repeat it, or separate with commas. Leave it out if people will sign in with OIDC
    #[arg(long = "person", value_name = "NAME", value_delimiter = ',')]
    people: Vec<String>,
    /// An agent, which reaches only the sessions that it creates. Repeat it, or separate with commas
    #[arg(long = "agent", value_name = "NAME", value_delimiter = ',', default_value = "agent")]
    agents: Vec<String>,
    /// The name of the admin's token
    #[arg(long, value_name = "NAME", default_value = "admin")]
    admin: String,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let (requests, office) = (args.requests()?, args.storage.open().await?);
    ensure!(
        office.tokens().await?.is_empty(),
        "this ledger is set up already; add to it with `interlog token create`"
    );
    let (store, serve): (Arc<dyn Store>, _) = match office {
        Office::Folder(folder) => (
            Arc::new(Embedded::open(&folder)?),
            format!("--data {}", output::shell_word(&folder.to_string_lossy())),
        ),
        Office::Database(store) => (Arc::new(*store), "--store URL".to_owned()),
    };
    let ledger = Ledger::start(store, Config::DEFAULT).await;
    let (tokens, is_policy_new) = set_up(ledger.engine(), requests).await?;
    print(&tokens, args.json)?;
    output::note("\nThe ledger keeps no secret, so hand each to its owner now.");
    if is_policy_new {
        output::note("Every call waits for a person. `interlog policy show` prints the policy to edit.");
    }
    output::note(format_args!("Start it with: interlog serve {serve}"));
    Ok(ledger.close().await?)
}

impl Args {
    /// They are tried out first, so that a bad name leaves nothing half done.
    fn requests(&self) -> anyhow::Result<Vec<CreateTokenRequest>> {
        let agent = |name: &String| CreateTokenRequest {
            own_sessions: true,
            ..CreateTokenRequest::new(name.trim(), Role::Agent)
        };
        let person = |name: &String| CreateTokenRequest::new(name.trim(), Role::Responder);
        let admin = CreateTokenRequest::new(&self.admin, Role::Admin);
        let requests = Vec::from_iter(
            [admin].into_iter().chain(self.agents.iter().map(agent)).chain(self.people.iter().map(person)),
        );
        let (mut tokens, now) = (Vec::new(), output::now());
        for request in &requests {
            let change = TokenChange::Add(TokenRecord::new(request.clone(), String::new(), now));
            change
                .apply(&mut tokens, "", now)
                .with_context(|| format!("{:?} cannot be a token's name here", request.name))?;
        }
        Ok(requests)
    }
}

/// Also tells whether the ledger had no policy before.
async fn set_up(
    engine: &Engine,
    requests: Vec<CreateTokenRequest>,
) -> anyhow::Result<(Vec<CreateTokenResponse>, bool)> {
    let (operator, mut tokens) = (Principal::local(), Vec::new());
    let is_policy_new = engine.get_policy(&operator, GetPolicyRequest::default()).await?.version == 0;
    if is_policy_new {
        engine.put_policy(&operator, PutPolicyRequest::new(include_str!("policy.toml"))).await?;
    }
    for request in requests {
        tokens.push(engine.access().tokens().create(&operator, request).await?);
    }
    Ok((tokens, is_policy_new))
}

fn print(tokens: &[CreateTokenResponse], json: bool) -> anyhow::Result<()> {
    if json {
        return tokens.iter().try_for_each(output::json);
    }
    let mut table = Table::new(["NAME", "ROLE", "TOKEN"]);
    for CreateTokenResponse { token, info, .. } in tokens {
        table.row([Cell::styled(&info.name, style::NAME), Cell::new(info.role.as_str()), Cell::new(token)]);
    }
    table.print_or("")
}
