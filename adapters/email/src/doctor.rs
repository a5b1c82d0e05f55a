//! Whether the mail server proves senders in the way that the settings expect, judged by the inbox's last mails.

use anyhow::Result;
use hermes_adapter::{Finding, Wording, wording};

use crate::{
    auth_results::{self, Verifier},
    imap::{HEAD_BYTES, Imap},
    mime, providers,
    settings::{AUTHSERV_ID, Settings, TRUST_FROM_HEADER, Trust},
};

const MAILS_TO_READ: u32 = 5;

pub(crate) async fn diagnose(imap: &mut Imap, settings: &Settings) -> Result<Vec<Finding>> {
    let finding = match &settings.trust {
        Trust::Unset => {
            Finding::failure(wording!("no mail is answered", "不会回复任何邮件"), missing_authserv_id(imap).await?)
        }
        Trust::FromHeader => Finding::warning(
            wording!(
                "senders are not checked, so anybody can write as an owner",
                "没有验证发件人，任何人都能冒充所有者"
            ),
            wording!(
                "set {AUTHSERV_ID}, and remove {TRUST_FROM_HEADER} and require_authenticated_sender",
                "请设置 {AUTHSERV_ID}，并删除 {TRUST_FROM_HEADER} 和 require_authenticated_sender"
            ),
        ),
        Trust::Verifier(_) if imap.mail_count == 0 => return Ok(Vec::new()),
        Trust::Verifier(verifier) => judge(verifier, &recent_servers(imap).await?, settings),
    };
    Ok(vec![finding])
}

fn judge(verifier: &Verifier, servers: &[Option<String>], settings: &Settings) -> Finding {
    let ids = verifier.ids.join(", ");
    let checked = servers.iter().flatten().filter(|server| verifier.has_id(server)).count();
    if checked == 0 {
        let text = wording!(
            "none of the inbox's last mails was checked by {ids}, and such mail is ignored",
            "收件箱里最近的邮件都没有经过 {ids} 验证，这样的邮件会被忽略"
        );
        Finding::warning(text, advice(servers))
    } else if checked < servers.len() && providers::with_imap_host(&settings.imap.host).is_none() {
        Finding::warning(
            wording!(
                "{ids} has checked only some of the last mails. Where it writes no result, a sender can forge one",
                "最近的邮件只有一部分经过 {ids} 验证。服务器不写验证结果时，发件人可以伪造一个"
            ),
            wording!(
                "have it write Authentication-Results on all mail from outside; in OpenDKIM that is AlwaysAddARHeader",
                "请让它给所有外来邮件都写上 Authentication-Results；在 OpenDKIM 里是 AlwaysAddARHeader"
            ),
        )
    } else {
        Finding::ok(wording!("{ids} checks the senders", "发件人由 {ids} 验证"))
    }
}

pub(crate) async fn missing_authserv_id(imap: &mut Imap) -> Result<Wording> {
    let advice = advice(&recent_servers(imap).await?);
    Ok(wording!(
        "senders cannot be checked, since {AUTHSERV_ID} is not set; {advice}",
        "还没有设置 {AUTHSERV_ID}，无法验证发件人；{advice}"
    ))
}

/// The name is only offered, since a sender may have written it.
fn advice(servers: &[Option<String>]) -> Wording {
    match servers.iter().flatten().next() {
        Some(server) => wording!(
            "the last mail says that `{server}` checked it. If that is your provider's server, put it into {AUTHSERV_ID}",
            "最近一封邮件显示由 `{server}` 验证。如果这是你的服务商的服务器，请把它写入 {AUTHSERV_ID}"
        ),
        None => wording!(
            "send the bot a mail from another provider, and run `hermes doctor` to see the name for {AUTHSERV_ID}",
            "请从别的服务商给机器人发一封邮件，再运行 `hermes doctor`，查看应写入 {AUTHSERV_ID} 的名称"
        ),
    }
}

/// Who wrote the topmost `Authentication-Results` of each of the last mails, newest first.
async fn recent_servers(imap: &mut Imap) -> Result<Vec<Option<String>>> {
    let mut servers = Vec::new();
    for mail in imap.last_mails(MAILS_TO_READ).await? {
        let mut raw = Vec::new();
        imap.read(mail.uid, 0, HEAD_BYTES, &mut raw).await?;
        let topmost = mime::header_of(&raw).and_then(|it| mime::raw_values(&it, "Authentication-Results").next());
        servers.push(topmost.and_then(|results| auth_results::server_of(&results)));
    }
    Ok(servers)
}
