openapi: 3.1.0
info:
  title: hermes
  description: >-
    An agent behind OpenAI's chat completions and responses, with routes for runs, sessions and jobs. A gateway with
    several agents serves each under /p/{profile} too. Fields that are not described here are ignored.
security: [{key: []}]
paths:
  /health:
    get: &health
      summary: Whether the agent takes requests here
      security: []
      responses: &object
        "200": {$ref: "#/components/responses/Object"}
        default: &error {$ref: "#/components/responses/Error"}
  /v1/health: {get: *health}
  /health/detailed: {get: {summary: "The state of the platforms and the queue, for an owner", responses: *object}}
  /openapi.json: {get: {summary: This description, responses: *object}}
  /v1/capabilities: {get: {summary: The features of this server, responses: *object}}
  /v1/models:
    get:
      summary: The agent's name, and the names of its model routes
      responses: &list {"200": {$ref: "#/components/responses/List"}, default: *error}
  /v1/skills: {get: {summary: The skills that this key can use, responses: *list}}
  /v1/toolsets: {get: {summary: "The toolsets, and which of them this key has", responses: *list}}

  /v1/chat/completions:
    post:
      summary: Answer the last message
      parameters: &turn
        - {$ref: "#/components/parameters/IdempotencyKey"}
        - {$ref: "#/components/parameters/SessionId"}
        - {$ref: "#/components/parameters/SessionKey"}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [messages]
              properties:
                messages: {type: array, minItems: 1, maxItems: 5000, items: {$ref: "#/components/schemas/Message"}}
                model: &text {type: [string, "null"]}
                stream: &flag {type: [boolean, "null"]}
            example: {messages: [{role: user, content: How full is the disk?}]}
      responses:
        "200":
          description: A chat completion, or its chunks
          content:
            application/json: {schema: {type: object, required: [id, object, created, model, choices, usage]}}
            text/event-stream: {}
        default: *error

  /v1/responses:
    post:
      summary: Answer an input, and keep the response
      parameters: *turn
      requestBody: {$ref: "#/components/requestBodies/Input"}
      responses:
        "200":
          description: A response, or its events
          content:
            application/json: &response {schema: {$ref: "#/components/schemas/Response"}}
            text/event-stream: {}
          links:
            show: {operationId: showResponse, parameters: {id: "$response.body#/id"}}
            delete: {operationId: deleteResponse, parameters: {id: "$response.body#/id"}}
        default: *error
  /v1/responses/{id}:
    parameters: &id [{$ref: "#/components/parameters/Id"}]
    get:
      operationId: showResponse
      summary: Fetch a response
      responses: {"200": {description: The response, content: {application/json: *response}}, default: *error}
    delete: {operationId: deleteResponse, summary: Forget a response. Its session stays, responses: *object}

  /v1/runs:
    post:
      summary: Start a turn that goes on without its client, also across a restart
      parameters: *turn
      requestBody: {$ref: "#/components/requestBodies/Input"}
      responses:
        "202":
          description: The run is stored
          content: {application/json: {schema: {type: object, required: [run_id, status, session_id, replayed]}}}
          links:
            show: {operationId: showRun, parameters: &run {id: "$response.body#/run_id"}}
            follow: {operationId: followRun, parameters: *run}
            approve: {operationId: approveRun, parameters: *run}
            stop: {operationId: stopRun, parameters: *run}
        default: *error
  /v1/runs/{id}:
    parameters: *id
    get:
      operationId: showRun
      summary: How far a run has come
      responses:
        "200": {description: The run, content: {application/json: {schema: {$ref: "#/components/schemas/Run"}}}}
        default: *error
  /v1/runs/{id}/events:
    parameters: *id
    get:
      operationId: followRun
      summary: A run's events, from its start or from the last one that the client has
      parameters: [{name: Last-Event-ID, in: header, schema: {type: string, pattern: "^[0-9]{1,9}-[0-9]{1,9}-[0-9]{1,10}$"}}]
      responses: &events {"200": {description: Events, content: {text/event-stream: {}}}, default: *error}
  /v1/runs/{id}/approval:
    parameters: *id
    post:
      operationId: approveRun
      summary: Decide on a call that waits, as an owner
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [choice]
              properties:
                choice: {enum: [once, session, always, deny]}
                approval_id: {type: [integer, "null"], description: Needed if several wait}
                all: {type: boolean}
      responses: *object
  /v1/runs/{id}/stop:
    parameters: *id
    post: {operationId: stopRun, summary: Stop a run, responses: *object}

  /api/sessions:
    get:
      summary: The sessions of this key's scope, latest first
      parameters:
        - &limit {name: limit, in: query, schema: &count {type: integer, minimum: 0, maximum: 4294967295}}
        - &offset {name: offset, in: query, schema: *count}
        - {name: source, in: query, schema: {type: string}}
      responses: *list
    post:
      summary: Start a session
      requestBody: &newSession
        content:
          application/json:
            schema:
              type: object
              properties:
                id: {type: [string, "null"], description: A name to use in place of the id}
                title: *text
      responses: &created
        "201":
          description: The new session
          content: &session {application/json: {schema: {$ref: "#/components/schemas/Session"}}}
          links:
            show: {operationId: showSession, parameters: &ofSession {id: "$response.body#/session/id"}}
            rename: {operationId: renameSession, parameters: *ofSession}
            delete: {operationId: deleteSession, parameters: *ofSession}
            messages: {operationId: listMessages, parameters: *ofSession}
            fork: {operationId: forkSession, parameters: *ofSession}
            chat: {operationId: chat, parameters: *ofSession}
            stream: {operationId: streamChat, parameters: *ofSession}
        default: *error
  /api/sessions/{id}:
    parameters: *id
    get:
      operationId: showSession
      summary: Fetch a session
      responses: &oneSession {"200": {description: The session, content: *session}, default: *error}
    patch:
      operationId: renameSession
      summary: Set a session's title
      requestBody: {content: {application/json: {schema: {type: object, properties: {title: *text}}}}}
      responses: *oneSession
    delete: {operationId: deleteSession, summary: Erase a session with every copy of its words, responses: *object}
  /api/sessions/{id}/messages:
    parameters: *id
    get: {operationId: listMessages, summary: A session's messages, parameters: [*limit, *offset], responses: *list}
  /api/sessions/{id}/fork:
    parameters: *id
    post: {operationId: forkSession, summary: Copy one of this key's sessions, requestBody: *newSession, responses: *created}
  /api/sessions/{id}/chat:
    parameters: *id
    post:
      operationId: chat
      summary: Answer a message in one of this key's sessions
      parameters: *turn
      requestBody: &chat
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [message]
              properties: {message: {$ref: "#/components/schemas/Content"}, instructions: *text}
      responses: *object
  /api/sessions/{id}/chat/stream:
    parameters: *id
    post: {operationId: streamChat, summary: "The same, as events", parameters: *turn, requestBody: *chat, responses: *events}

  /api/jobs:
    get:
      summary: The jobs that this key may see
      parameters: [{name: include_disabled, in: query, schema: {type: boolean}}]
      responses: *object
    post:
      summary: Make a job
      requestBody: {$ref: "#/components/requestBodies/Job"}
      responses:
        "200":
          description: The new job
          content: &job {application/json: {schema: {type: object, required: [job]}}}
          links:
            show: {operationId: showJob, parameters: &ofJob {id: "$response.body#/job/id"}}
            change: {operationId: changeJob, parameters: *ofJob}
            delete: {operationId: deleteJob, parameters: *ofJob}
            pause: {operationId: pauseJob, parameters: *ofJob}
            resume: {operationId: resumeJob, parameters: *ofJob}
            run: {operationId: runJob, parameters: *ofJob}
        default: *error
  /api/jobs/{id}:
    parameters: *id
    get:
      operationId: showJob
      summary: Fetch a job
      responses: &oneJob {"200": {description: The job, content: *job}, default: *error}
    patch:
      operationId: changeJob
      summary: Change a job
      requestBody: {$ref: "#/components/requestBodies/Job"}
      responses: *oneJob
    delete: {operationId: deleteJob, summary: Remove a job, responses: *object}
  /api/jobs/{id}/pause: {parameters: *id, post: {operationId: pauseJob, summary: Pause a job, responses: *oneJob}}
  /api/jobs/{id}/resume: {parameters: *id, post: {operationId: resumeJob, summary: Resume a job, responses: *oneJob}}
  /api/jobs/{id}/run: {parameters: *id, post: {operationId: runJob, summary: Run a job now, responses: *oneJob}}

components:
  securitySchemes:
    key: {type: http, scheme: bearer}
  parameters:
    Id: {name: id, in: path, required: true, schema: {type: string, minLength: 1}}
    IdempotencyKey:
      name: Idempotency-Key
      in: header
      description: A repeat with this key gets the first request's outcome, for 30 days
      schema: &header {type: string, maxLength: 256}
    SessionId:
      name: X-Hermes-Session-Id
      in: header
      description: A session's id, or a name of the client's choice. The history then comes from that session
      schema: *header
    SessionKey:
      name: X-Hermes-Session-Key
      in: header
      description: Names one user behind the key, who is a member with a memory of their own
      schema: *header
  requestBodies:
    Input:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [input]
            properties:
              input:
                oneOf:
                  - {type: string, minLength: 1}
                  - &messages {type: array, maxItems: 5000, items: {$ref: "#/components/schemas/Message"}}
              instructions: *text
              model: *text
              conversation_history: *messages
              previous_response_id: *text
              conversation: {type: [string, "null"], description: "A name, or a session's id. Also called session_id"}
              stream: *flag
              store: *flag
          example: {input: How full is the disk?}
    Job:
      required: true
      content:
        application/json:
          schema:
            type: object
            properties:
              name: *text
              schedule: {type: [string, "null"], examples: [every day at 9am, "0 9 * * 1-5", 每天早上九点]}
              prompt: *text
              deliver: {type: [string, "null"], default: local}
              skills: {type: [array, "null"], items: {type: string}}
              repeat: {type: [integer, "null"], minimum: 0, maximum: 4294967295}
              timezone: *text
              enabled: *flag
          example: {name: Disk, schedule: every day at 9am, prompt: How full is the disk?}
  responses:
    Object: {description: Success, content: {application/json: {schema: {type: object}}}}
    List:
      description: A list
      content:
        application/json:
          schema: {type: object, required: [object, data], properties: {data: {type: array, items: {type: object}}}}
    Error:
      description: An error. The routes of jobs give it as a text
      content:
        application/json:
          schema:
            type: object
            required: [error]
            properties:
              error: {oneOf: [{type: string}, {type: object, required: [message, type, param, code]}]}
  schemas:
    Message:
      type: object
      required: [role]
      properties:
        role: {enum: [user, assistant, system, developer, tool]}
        content: {$ref: "#/components/schemas/Content"}
    Content:
      oneOf:
        - {type: string}
        - type: array
          items:
            oneOf:
              - type: object
                required: [type, text]
                properties: {type: {enum: [text, input_text, output_text]}, text: {type: string}}
              - type: object
                required: [type, image_url]
                properties:
                  type: {enum: [image_url, input_image]}
                  image_url:
                    description: A data URL, or an http(s) address
                    oneOf: [{type: string}, {type: object, required: [url], properties: {url: {type: string}}}]
    Response:
      type: object
      required: [id, object, created_at, model, status, output, usage]
      properties:
        status: {enum: [queued, in_progress, completed, incomplete, cancelled, failed]}
        output: {type: array, items: {type: object, required: [type, id, status]}}
    Run:
      type: object
      required: [run_id, status, session_id, created_at, updated_at, approvals]
      properties:
        status: {enum: [queued, running, waiting_for_approval, completed, failed, cancelled]}
        output: {type: string}
        error: {type: string}
        approvals: {type: array, items: {type: object, required: [approval_id, command, choices]}}
    Session:
      type: object
      required: [object, session]
      properties:
        session: {type: object, required: [id, source, title, preview, started_at, last_active, message_count]}
