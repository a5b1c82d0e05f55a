//! Signs in to the dashboard, in a browser or with bare requests.

use reqwest::{Client, RequestBuilder, header};
use serde_json::Value;

use crate::{
    browser::{Browser, Device},
    poll,
    world::World,
};

/// Somebody who sends what the dashboard's script does.
#[derive(Clone)]
pub struct Visitor {
    pub origin: String,
    /// It is empty until they have signed in.
    pub cookie: String,
}

impl World {
    /// Gives the dashboard a port, from below those that the system hands out to the other tests.
    pub fn choose_dashboard_port(&mut self) -> Visitor {
        let mut ports = std::iter::repeat_with(|| fastrand::u16(10_000..30_000));
        let port = ports.find(|port| std::net::TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap();
        self.set("HERMES_DASHBOARD_PORT", port);
        self.visitor()
    }

    pub async fn start_with_dashboard(&mut self) {
        self.choose_dashboard_port();
        self.set("HERMES_DASHBOARD", true);
        self.start().await;
        self.logs("the dashboard listens").await;
    }

    pub fn visitor(&self) -> Visitor {
        Visitor { origin: format!("http://127.0.0.1:{}", self.env["HERMES_DASHBOARD_PORT"]), cookie: String::new() }
    }

    pub async fn signed_in_operator(&self) -> Visitor {
        self.visitor().signed_in(&self.cli(&["dashboard"]).await).await
    }

    /// The owner of the first platform asks for the link in their chat.
    pub async fn signed_in_owner(&self) -> Visitor {
        self.visitor().signed_in(&self.tell("/dashboard", "/sign-in#").await.text).await
    }

    /// A browser that the operator has signed in with.
    pub async fn browser(&self, device: Device) -> Browser {
        let mut browser = Browser::start(self.visitor().origin, device).await;
        browser.open(&format!("/sign-in#{}", secret_in(&self.cli(&["dashboard"]).await))).await;
        browser.press(if device.language.starts_with("zh") { "登录" } else { "Sign in" }).await;
        browser.sees(if device.language.starts_with("zh") { "队列" } else { "Queues" }).await;
        browser
    }
}

impl Visitor {
    pub async fn signed_in(self, text_with_link: &str) -> Self {
        let path = text_with_link.split_once("/p/").map(|(_, rest)| rest.split('/').next().unwrap());
        let path = format!("{}/sign-in", path.map(|profile| format!("/p/{profile}")).unwrap_or_default());
        let response = self.form(&path, &[("secret", secret_in(text_with_link))]).send().await.unwrap();
        assert_eq!(response.status(), 200);
        let cookie = response.headers()[header::SET_COOKIE].to_str().unwrap().split(';').next().unwrap();
        Self { cookie: cookie.into(), ..self }
    }

    pub fn request(&self, path: &str) -> RequestBuilder {
        client().get(format!("{}{path}", self.origin)).header(header::COOKIE, &self.cookie)
    }

    pub async fn status(&self, path: &str) -> u16 {
        self.request(path).send().await.unwrap().status().as_u16()
    }

    /// The screen must be there.
    pub async fn screen(&self, path: &str) -> String {
        let response = self.request(path).send().await.unwrap();
        let (status, html) = (response.status(), response.text().await.unwrap());
        assert_eq!(status, 200, "{path}: {html}");
        html
    }

    /// Waits until the screen holds the text, and gives the screen.
    pub async fn shows(&self, path: &str, text: &str) -> String {
        poll(text, async || Some(self.screen(path).await).filter(|html| html.contains(text))).await
    }

    /// The version of what the screen's first form shows.
    pub async fn version(&self, path: &str) -> String {
        let html = self.screen(path).await;
        html.split_once(r#"name="version" value=""#).unwrap().1.split('"').next().unwrap().into()
    }

    /// Has neither the origin nor the id that a form needs.
    pub fn bare_form(&self, path: &str, fields: &[(&str, &str)]) -> RequestBuilder {
        client().post(format!("{}{path}", self.origin)).header(header::COOKIE, &self.cookie).form(fields)
    }

    pub fn form(&self, path: &str, fields: &[(&str, &str)]) -> RequestBuilder {
        let id = format!("{:032x}", fastrand::u128(..));
        self.bare_form(path, fields).header(header::ORIGIN, &self.origin).header("hermes-request", id)
    }

    pub async fn post(&self, path: &str, fields: &[(&str, &str)]) -> (u16, Value) {
        let response = self.form(path, fields).send().await.unwrap();
        (response.status().as_u16(), response.json().await.unwrap_or_default())
    }

    /// The form must be taken.
    pub async fn change(&self, path: &str, fields: &[(&str, &str)]) -> Value {
        let (status, answer) = self.post(path, fields).await;
        assert_eq!(status, 200, "{path}: {answer}");
        answer
    }

    /// Sends a message to a new chat, and gives the chat's address.
    pub async fn say(&self, text: &str) -> String {
        let message = reqwest::multipart::Form::new().text("text", text.to_owned());
        let mut request = self.form("/chat", &[]).multipart(message).build().unwrap();
        let kind = request.headers().get_all(header::CONTENT_TYPE).iter().next_back().unwrap().clone();
        request.headers_mut().insert(header::CONTENT_TYPE, kind);
        let answer: Value = client().execute(request).await.unwrap().json().await.unwrap();
        answer["go"].as_str().unwrap_or_else(|| panic!("{answer}")).into()
    }
}

pub fn secret_in(text_with_link: &str) -> &str {
    text_with_link.split_once("/sign-in#").unwrap().1.get(..64).unwrap()
}

fn client() -> Client {
    Client::builder().no_proxy().tls_certs_only([]).build().unwrap()
}
