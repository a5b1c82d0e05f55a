//! Costs are counted in the currency that the provider bills in, and an owner can see what is left in the account.

use std::sync::{Arc, Mutex};

use axum::{
    Json, Router,
    http::StatusCode,
    routing::{get, post},
};
use hermes_telegram_fake::Telegram;
use hermes_test_world::{World, direct, mention, serve};
use serde_json::{Value, json};

/// A Monday in DeepSeek's peak hours.
const PEAK: &str = "2027-03-01T10:00+08:00";
const ANSWER: &str = "好的";

/// What the account's balance is answered with. With none, the request gets no answer.
type Account = Arc<Mutex<Option<(StatusCode, Value)>>>;

fn holding(currency: &str, total: &str) -> Option<(StatusCode, Value)> {
    Some((StatusCode::OK, json!({"balance_infos": [{"currency": currency, "total_balance": total}]})))
}

/// A home on a simulated DeepSeek, at which each call costs ¥1.02, or $0.153, in the peak hours.
async fn on_deepseek(config: &str) -> (World, Account) {
    let account = Arc::new(Mutex::new(holding("CNY", "88.50")));
    let shared = account.clone();
    let balance = async move || {
        let answer = shared.lock().unwrap().clone();
        let Some((status, body)) = answer else { return std::future::pending().await };
        (status, Json(body))
    };
    let complete = async || {
        Json(json!({
            "choices": [{"message": {"content": ANSWER}, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 600_000, "prompt_cache_hit_tokens": 500_000, "completion_tokens": 100_000},
        }))
    };
    let routes = Router::new().route("/user/balance", get(balance)).route("/v1/chat/completions", post(complete));
    let mut world = World::on(Telegram::default()).await;
    world.env.retain(|name, _| !name.starts_with("OPENAI_") && name != "HERMES_MODEL");
    world.set("DEEPSEEK_BASE_URL", format!("{}/v1", serve(|_| routes).await));
    world.set("DEEPSEEK_API_KEY", "sk-simulated-0123456789");
    world.write("config.yaml", format!("compression: {{enabled: false}}\n{config}"));
    world.set_clock(PEAK);
    (world, account)
}

async fn page(world: &World, path: &str) -> String {
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let request = client.get(format!("http://{}{path}", world.monitor_address().await));
    request.bearer_auth(&world.env["HERMES_MONITOR_TOKEN"]).send().await.unwrap().text().await.unwrap()
}

#[tokio::test]
async fn a_team_that_pays_deepseek_in_yuan_sees_yuan_everywhere() {
    let (mut world, _) = on_deepseek("").await;
    world.set("HERMES_MONITOR_PORT", 0);
    world.set("HERMES_MONITOR_TOKEN", "a-token-of-enough-letters");
    world.start().await;
    world.tell("你好", ANSWER).await;

    for shown in [
        world.tell("/usage", "当前对话").await.text,
        world.tell("/usage 本月", "本月的用量").await.text,
        world.cli(&["usage"]).await,
        world.cli(&["trace", "你好"]).await,
        page(&world, "/").await,
    ] {
        assert!(shown.contains("¥1.02") && !shown.contains("$0"), "{shown}");
    }
    world.tell("/model", "输入 ¥2，缓存命中 ¥0.04，输出 ¥8；空闲时段半价").await;
    assert!(
        page(&world, "/metrics").await.contains(r#"cost_yuan_total{provider="deepseek",model="deepseek-flash"} 1.02"#)
    );
    let total = &world.json(&["usage"]).await["total"];
    assert_eq!(json!([total["cost_yuan"], total["cost"], total["unpriced"]]), json!([1.02, 0.0, 0]));
}

#[tokio::test]
async fn deepseek_costs_half_outside_its_peak_hours() {
    let (mut world, _) = on_deepseek("").await;
    for (time, cost) in
        [("2027-03-01T12:30+08:00", 0.51), ("2027-03-02T17:30+08:00", 1.02), ("2027-03-06T10:00+08:00", 0.51)]
    {
        world.set_clock(time);
        world.cli(&["chat", "-q", "Q1"]).await;
        assert_eq!(world.json(&["usage", "today"]).await["total"]["cost_yuan"], cost, "{time}");
    }
}

#[tokio::test]
async fn each_mainland_service_has_its_own_price_and_a_subscription_has_none() {
    let mut world = World::empty().await;
    world.env.retain(|name, _| !name.starts_with("OPENAI_") && name != "HERMES_MODEL");
    for (model, price) in [
        ("provider: zai, base_url: 'https://open.bigmodel.cn/api/paas/v4'", json!(["CNY", 8.0])),
        ("provider: zai, base_url: 'https://open.bigmodel.cn/api/coding/paas/v4'", json!([null, null])),
        ("provider: zai", json!(["USD", 1.4])),
        ("provider: alibaba, base_url: 'https://dashscope.aliyuncs.com/compatible-mode/v1'", json!(["CNY", 2.0])),
        ("provider: alibaba, base_url: 'https://ws-abc.cn-beijing.maas.aliyuncs.com/v1'", json!(["CNY", 2.0])),
        ("provider: alibaba, base_url: 'https://ws-abc.ap-southeast-1.maas.aliyuncs.com/v1'", json!(["USD", 0.4])),
        ("provider: deepseek, default: deepseek-v4-flash", json!(["CNY", 2.0])),
        ("provider: deepseek, default: deepseek-v4-flash-vision-exp", json!(["CNY", 2.0])),
        ("provider: kimi-cn", json!(["CNY", 20.0])),
        ("provider: kimi-cn, default: kimi-k3.1-pro-highspeed", json!([null, null])),
        ("provider: minimax-cn", json!(["CNY", 2.1])),
        ("provider: minimax", json!(["USD", 0.3])),
    ] {
        world.write("config.yaml", format!("model: {{{model}, api_key: sk-never-sent}}"));
        let shown = &world.json(&["model", "show"]).await["price"];
        assert_eq!(json!([shown["currency"], shown["input"]]), price, "{model}");
    }
}

#[tokio::test]
async fn yuan_and_dollars_are_never_added_as_equals() {
    let (mut world, _) = on_deepseek("budgets: {overall: {yuan: 10元}, yuan_per_dollar: 10}").await;
    world.cli(&["chat", "-q", "Q1"]).await;
    assert!(world.cli(&["usage"]).await.contains("budget: ¥1.02 of ¥10.00 (10%)"));
    world.set("HERMES_CURRENCY", "USD");
    world.cli(&["chat", "-q", "Q2"]).await;
    let shown = world.cli(&["usage"]).await;
    assert!(
        shown.contains("¥1.02 + $0.15") && shown.contains("about ¥2.55 of ¥10.00, at ¥10 to the dollar"),
        "{shown}"
    );
}

#[tokio::test]
async fn a_budget_in_either_currency_holds_a_model_that_is_priced_in_either() {
    for (limit, currency) in [("yuan: ￥1.5", "CNY"), ("yuan: 1.5", "USD"), ("dollars: 0.2", "CNY")] {
        let (mut world, _) = on_deepseek(&format!("budgets: {{overall: {{{limit}}}}}")).await;
        world.set("HERMES_CURRENCY", currency);
        for code in [0, 0, 1] {
            assert_eq!(world.run(&["chat", "-q", "Q1"]).await.code, code, "{limit} with {currency}");
        }
    }
}

#[tokio::test]
async fn an_owner_gives_a_price_in_yuan_which_holds_at_any_hour() {
    let (mut world, _) = on_deepseek("models: {deepseek-flash: {price: {input: 5, output: 10, currency: CNY}}}").await;
    world.set_clock("2027-03-01T23:00+08:00");
    world.set("HERMES_CURRENCY", "USD");
    world.cli(&["chat", "-q", "Q1"]).await;
    assert_eq!(world.json(&["usage"]).await["total"]["cost_yuan"], 4.0);
}

#[tokio::test]
async fn only_an_owner_in_a_direct_chat_sees_the_balance() {
    let (mut world, _) = on_deepseek("display: {language: zh}").await;
    world.start().await;
    world.tell("/usage 余额", "deepseek 的账户余额：¥88.50").await;
    world.tell(mention("owner", "/usage balance"), "只有所有者能在私聊里").await;
    world.tell(direct("member", "/usage 余额"), "只有所有者能在私聊里").await;
    assert!(!world.text("team").contains("88.5") && !world.text("member").contains("88.5"));

    assert!(world.cli(&["usage"]).await.contains("¥88.50"));
    assert!(world.cli(&["doctor", "--fix"]).await.contains("✓ 余额      deepseek 的账户余额：¥88.50"));
    assert_eq!(world.json(&["usage"]).await["balances"][0]["left"], json!([{"amount": 88.5, "currency": "CNY"}]));
}

#[tokio::test]
async fn doctor_finds_an_empty_account_and_one_in_the_other_currency() {
    let (world, account) = on_deepseek("").await;
    *account.lock().unwrap() = holding("USD", "0.00");
    let shown = world.cli(&["doctor", "--fix"]).await;
    assert!(shown.contains("add credit") && shown.contains("set HERMES_CURRENCY=USD"), "{shown}");
}

#[tokio::test]
async fn a_balance_that_does_not_come_holds_up_no_report_and_a_relay_without_one_is_no_fault() {
    let (mut world, account) = on_deepseek("").await;
    *account.lock().unwrap() = None;
    assert!(world.cli(&["usage"]).await.contains("The balance at deepseek could not be read"));
    *account.lock().unwrap() = Some((StatusCode::NOT_FOUND, json!({})));
    assert!(!world.cli(&["doctor", "--fix"]).await.contains("balance"));
    world.start().await;
    world.tell("/usage balance", "deepseek does not tell the balance").await;
}
