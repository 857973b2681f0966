//! `seine tokens`.

use anyhow::Result;
use seine_control::grants::{NewToken, Token};
use seine_model::job::Role;

use crate::backend::Backend;
use crate::exit::Exit;
use crate::session::with_servers;
use crate::target::CommandTarget;
use crate::words::{self, say};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print the token, or the list, as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show the tokens, without their secrets. This is the default
    List,
    /// Make a token that sees only one owner's jobs, and print it this once
    Create {
        /// Whose jobs it sees
        #[arg(long)]
        owner: String,
        /// `read`, or `write` to start and change jobs too
        #[arg(long, default_value = "read")]
        role: Role,
    },
    /// End a token, and its sessions in the console
    Revoke {
        /// The token's id, which the list shows
        id: String,
    },
}

pub async fn run(target: CommandTarget, arguments: Arguments) -> Result<Exit> {
    let Arguments { command, json } = arguments;
    let command = command.unwrap_or(Command::List);
    if !matches!(command, Command::Create { .. }) {
        target.require_state("tokens")?;
    }
    with_servers(target, async |backend| act(backend, command, json).await).await
}

async fn act(backend: &Backend, command: Command, json: bool) -> Result<Exit> {
    match command {
        Command::List => {
            let tokens = backend.tokens().await?.tokens;
            words::print(&if json { serde_json::to_string_pretty(&tokens)? } else { words::plain(&table(&tokens)) });
        }
        Command::Create { owner, role } => {
            let token = backend.create_token(&NewToken { owner, role }).await?;
            say(&format!("Token {} may {role} the jobs of {}. It is shown only this once.", token.id, token.owner));
            words::print(&if json { serde_json::to_string_pretty(&token)? } else { token.token.unwrap_or_default() });
        }
        Command::Revoke { id } => {
            backend.revoke_token(&id).await?;
            say(&format!("Token {id} is revoked."));
        }
    }
    Ok(Exit::Done)
}

fn table(tokens: &[Token]) -> String {
    let line = |id: &str, role: &str, made: &str, owner: &str| format!("{id:<18}{role:<7}{made:<22}{owner}");
    let mut lines = vec![line("token", "role", "made", "owner")];
    for token in tokens {
        lines.push(line(&token.id, &token.role.to_string(), &words::minute(token.created_at), &token.owner));
    }
    lines.join("\n")
}
