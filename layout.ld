/* Keeps code that a gateway may never run apart from the rest. The kernel maps 64 KiB round each page that is touched,
   so code that lies between busy functions counts as memory. A function goes to the first line that matches its name.
   This decides only where code lies: a name that is missing or out of date does no other harm. */
SECTIONS {
  .text.apart : {
    *(.text.*matrix* .text.*ruma* .text.*vodozemac*)
    *(.text.*discord* .text.*serenity*)
    *(.text.*slack*)
    *(.text.*telegram* .text.*teloxide*)
    *(.text.*feishu*)
    *(.text.*dingtalk*)
    *(.text.*wecom*)
    *(.text.*mattermost*)
    *(.text.*hermes_signal*)
    *(.text.*weixin*)
    *(.text.*qqbot*)
    *(.text.*whatsapp* .text.*wacore*)
    *(.text.*hermes_sms*)
    *(.text.*hermes_email* .text.*lettre* .text.*mail_parser* .text.*imap_proto*)
    *(.text.*homeassistant*)
    *(.text.*rmcp* .text.*hermes_mcp*)
    /* Front ends */
    *(.text.*hermes_acp* .text.*agent_client_protocol* .text.*futures_concurrency*)
    *(.text.*hermes_batch*)
    *(.text.*hermes_api*)
    *(.text.*hermes_webhooks*)
    *(.text.*hermes_dashboard* .text.*hermes_setup* .text.*multer* .text.*qrcode*)
    *(.text.*hermes_server* .text.*axum*)
    *(.text.*python_import*)
    *(.text.*postgres* .text.*stringprep* .text.*x509_cert*)
    /* Documents, pictures and pages */
    *(.text.*hayro* .text.*skrifa* .text.*read_fonts* .text.*kurbo* .text.*moxcms* .text.*calamine* .text.*quick_xml*)
    *(.text.*roxmltree* .text.*zune* .text.*image_webp* .text.*jpeg_encoder*)
    *(.text.*html5ever* .text.*htmd* .text.*minijinja*)
    *(.text.*landlock* .text.*seccompiler*)
    /* The command line */
    *(.text.*rustyline* .text.*inquire* .text.*crossterm* .text.*comfy_table* .text.*clap_complete* .text.*yaml_edit*)
  }
} INSERT AFTER .text;
