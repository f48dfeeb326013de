openapi: 3.1.0
info:
  title: Kyanite REST API
  version: "1"
  description: |
    Bodies are JSON objects. An unknown key or query parameter, or a value of the wrong type, is refused by name. An
    optional key may be null, and a body without required keys may be left out.

    `x-audience` says who may call an operation: `anyone`, any `user`, or an `admin`. A project that is closed to the
    caller is a 404. With the session cookie, every method but GET needs the header `X-Requested-With`.

    `GET /metrics`, which lies outside `/api/v1`, gives figures in Prometheus's format. It needs an admin, or the header
    `Authorization: Bearer TOKEN` with the value of the server's `KYANITE_METRICS_TOKEN`. That token opens nothing else.
servers: [{url: /api/v1}]
security: [{basic: []}, {token: []}, {session: []}]

paths:
  /openapi.yaml:
    get:
      summary: This file
      x-audience: user
      responses:
        "200": {description: OK, content: {application/yaml: {schema: {type: string}}}}
        default: &error {$ref: "#/components/responses/Error"}
  /routes:
    get:
      summary: The operations that this server has
      x-audience: user
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Routes"}}}}
        default: *error
  /login:
    post:
      summary: Start a browser session of 12 hours. Sets the cookie, which is HttpOnly and SameSite=Strict.
      x-audience: anyone
      security: []
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Login"}}}}
      responses: &user
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/User"}}}}
        default: *error
  /logout:
    post:
      summary: End the cookie's session
      x-audience: user
      responses: &done
        "200": {description: OK, content: {application/json: {schema: {type: object, properties: {}}}}}
        default: *error
  /me:
    get: {summary: The caller, x-audience: user, responses: *user}

  /query:
    post:
      summary: Run one read-only query
      x-audience: user
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Query"}}}}
      responses:
        "200":
          description: >
            With CSV, the headers X-Kyanite-Served-By and X-Kyanite-Truncated tell the rest. A text cell or a column's name
            that starts with `=`, `+`, `-`, `@`, a tab or a carriage return gets a leading apostrophe, so that a
            spreadsheet does not run it. Numbers get none.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Answer"}}
            text/csv: {schema: {type: string}}
        default: *error
  /explain:
    post:
      summary: Say which indexes would answer a query, or why none can. `route`, `limit` and `format` play no part.
      x-audience: user
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Query"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Explanation"}}}}
        default: *error

  /projects:
    get:
      summary: The projects that are open to the caller. Applying a definition makes a new one.
      x-audience: user
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Projects"}}}}
        default: *error
  /projects/{project}/schema:
    parameters: [&project {name: project, in: path, required: true, schema: {type: string}}]
    get:
      summary: The tables and columns that the caller may see
      x-audience: user
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Schema"}}}}
        default: *error
  /projects/{project}/outline:
    parameters: [*project]
    get:
      summary: What a pivot table needs of each model, without what reads a table or column that the caller may not see
      x-audience: user
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Outlines"}}}}
        default: *error
  /projects/{project}/definition:
    parameters: [*project]
    get:
      summary: Export the project, or one model with its tables
      x-audience: admin
      parameters: [&modelFilter {name: model, in: query, schema: {type: string}}]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Export"}}}}
        default: *error
    post:
      summary: Apply a definition file. 409 `conflict` if a revision is not as expected.
      description: >
        A connection replaces the one of its name, and may name only variables that the server offers; otherwise 403.
        A database's table or a topic is copied before the reply, which may take long.
      x-audience: admin
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Apply"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Applied"}}}}
        default: *error
  /projects/{project}/plan:
    parameters: [*project]
    post:
      summary: The plan of a model that is not saved, over the project's tables
      x-audience: admin
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Preview"}}}}
      responses: &plan
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Plan"}}}}
        default: *error
  /projects/{project}/plan/groups:
    parameters: [*project]
    post:
      summary: What the aggregate groups of a model that is not saved yield, even past its limits. Its SQL is not checked.
      x-audience: admin
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/GroupsPreview"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Groups"}}}}
        default: *error
  /projects/{project}/infer:
    parameters: [*project]
    post:
      summary: A definition file inferred from data files, or from tables of the project. Nothing is stored.
      x-audience: admin
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Infer"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Inferred"}}}}
        default: *error
  /projects/{project}/analyze:
    parameters: [*project]
    post:
      summary: Take the statistics of the project, or of one model and its tables. Replies when it is done.
      x-audience: admin
      requestBody: &modelChoice {content: {application/json: {schema: {$ref: "#/components/schemas/ModelChoice"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Analysis"}}}}
        default: *error
  /projects/{project}/verify:
    parameters: [*project]
    post:
      summary: Check the data files. Replies when it is done.
      x-audience: admin
      requestBody: *modelChoice
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Verification"}}}}
        default: *error

  /projects/{project}/tables:
    parameters: [*project]
    get:
      summary: The tables
      x-audience: admin
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Tables"}}}}
        default: *error
  /projects/{project}/tables/{table}:
    parameters: [*project, {name: table, in: path, required: true, schema: {type: string}}]
    get:
      summary: One table
      x-audience: admin
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Table"}}}}
        default: *error
    delete:
      summary: Remove a table that no model uses. A topic's table is refused with `data_loss` unless `allow_data_loss`.
      x-audience: admin
      parameters: [&allowDataLoss {name: allow_data_loss, in: query, schema: {type: boolean}}]
      responses: &change
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Change"}}}}
        default: *error

  # These also work for a project that has no table yet, and so is not listed.
  /projects/{project}/connections:
    parameters: [*project]
    get:
      summary: The connections, and the environment variables that one may name
      x-audience: admin
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Connections"}}}}
        default: *error
  /projects/{project}/connections/test:
    parameters: [*project]
    post:
      summary: Connect, and list the tables or topics. Nothing is stored. 403 for a variable that is not offered.
      x-audience: admin
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/ConnectionTest"}}}}
      responses: &remoteTables
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/RemoteTables"}}}}
        default: *error
  /projects/{project}/connections/{connection}:
    parameters: &inConnection [*project, {name: connection, in: path, required: true, schema: {type: string}}]
    delete:
      summary: Remove a connection. 409 while a table uses it.
      x-audience: admin
      responses: *change
  /projects/{project}/connections/{connection}/tables:
    parameters: *inConnection
    get: {summary: Its tables or topics, x-audience: admin, responses: *remoteTables}
  /projects/{project}/connections/{connection}/table:
    parameters: *inConnection
    get:
      summary: One of its tables or topics, as it would be added to the project. Nothing is stored.
      x-audience: admin
      parameters: [{name: name, in: query, required: true, schema: {type: string}, example: public.orders}]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Proposal"}}}}
        default: *error
  /projects/{project}/sources:
    parameters: [*project]
    get:
      summary: The lag of each database's table and topic. It may take a few seconds when a broker is down.
      x-audience: admin
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Sources"}}}}
        default: *error

  /projects/{project}/models:
    parameters: [*project]
    get:
      summary: The models, with their freshness
      x-audience: admin
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Models"}}}}
        default: *error
  /projects/{project}/models/{model}:
    parameters: &inModel [*project, {name: model, in: path, required: true, schema: {type: string}}]
    get:
      summary: One model
      x-audience: admin
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Model"}}}}
        default: *error
    delete:
      summary: Remove a model with its built data and its schedule
      x-audience: admin
      parameters: [*allowDataLoss]
      responses: *change
  /projects/{project}/models/{model}/indexes:
    parameters: *inModel
    get: {summary: The model's indexes, x-audience: admin, responses: *plan}
  /projects/{project}/models/{model}/segments:
    parameters: *inModel
    get:
      summary: Each segment, built or not
      x-audience: admin
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}}
        default: *error
  /projects/{project}/models/{model}/segments/freeze:
    parameters: *inModel
    post:
      summary: Keep segments as they are
      x-audience: admin
      requestBody: &segments {content: {application/json: {schema: {$ref: "#/components/schemas/SegmentChoice"}}}}
      responses: &edited
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Edited"}}}}
        default: *error
  /projects/{project}/models/{model}/segments/thaw:
    parameters: *inModel
    post: {summary: Let segments follow the source again, x-audience: admin, requestBody: *segments, responses: *edited}
  /projects/{project}/models/{model}/segments/drop:
    parameters: *inModel
    post: {summary: Delete segments, x-audience: admin, requestBody: *segments, responses: *edited}
  /projects/{project}/models/{model}/build:
    parameters: *inModel
    post:
      summary: Queue a job that builds what is missing or stale in the range
      x-audience: admin
      requestBody: &build {content: {application/json: {schema: {$ref: "#/components/schemas/Build"}}}}
      responses: &queued
        "202": {description: Queued, content: {application/json: {schema: {$ref: "#/components/schemas/Job"}}}}
        default: *error
  /projects/{project}/models/{model}/refresh:
    parameters: *inModel
    post: {summary: Queue a job that rebuilds fresh segments too, x-audience: admin, requestBody: *build, responses: *queued}
  /projects/{project}/models/{model}/merge:
    parameters: *inModel
    post:
      summary: Queue a job that makes one segment of those that lie wholly in the range
      x-audience: admin
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Merge"}}}}
      responses: *queued
  /projects/{project}/models/{model}/recommendations:
    parameters: *inModel
    get:
      summary: What the query history suggests for the model
      x-audience: admin
      parameters:
        - {name: budget_bytes, in: query, schema: {type: integer, minimum: 1}}
      responses: &advice
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Advice"}}}}
        default: *error
    post:
      summary: Take recommendations. The next build makes their indexes. An id that is no longer recommended is a 409.
      x-audience: admin
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/AdviceChoice"}}}}
      responses: *advice
  /projects/{project}/models/{model}/schedule:
    parameters: *inModel
    get:
      summary: When the server builds the model
      x-audience: admin
      responses: &scheduled
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Scheduled"}}}}
        default: *error
    put:
      summary: Set the schedule
      x-audience: admin
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Schedule"}}}}
      responses: *scheduled
    delete: {summary: Remove the schedule, x-audience: admin, responses: *scheduled}

  /projects/{project}/jobs:
    parameters: [*project]
    get:
      summary: The jobs, oldest first
      x-audience: admin
      parameters: [*modelFilter]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Jobs"}}}}
        default: *error
  /projects/{project}/jobs/{job}:
    parameters: &inJob [*project, {name: job, in: path, required: true, schema: {type: integer}}]
    get:
      summary: One job
      x-audience: admin
      responses: &job
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Job"}}}}
        default: *error
  /projects/{project}/jobs/{job}/pause:
    parameters: *inJob
    post: {summary: Stop a job so that it can be resumed, x-audience: admin, responses: *job}
  /projects/{project}/jobs/{job}/resume:
    parameters: *inJob
    post: {summary: Queue what is left of a paused or failed job, x-audience: admin, responses: *queued}
  /projects/{project}/jobs/{job}/discard:
    parameters: *inJob
    post: {summary: Stop a job for good, x-audience: admin, responses: *job}

  /projects/{project}/history:
    parameters: [*project]
    get:
      summary: Queries, newest first. An analyst gets only their own.
      x-audience: user
      parameters:
        - &userFilter {name: user, in: query, schema: {type: string}}
        - {name: route, in: query, schema: {enum: [cube, source, mixed, error]}}
        - {name: min_elapsed_ms, in: query, schema: {type: number}}
        - {name: before, in: query, schema: {type: integer}, description: The `next` of the page before}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/History"}}}}
        default: *error
  /projects/{project}/history/summary:
    parameters: [*project]
    get:
      summary: The cube's share and the latency over time. An analyst gets only their own.
      x-audience: user
      parameters:
        - *userFilter
        - {name: step_seconds, in: query, schema: {type: integer, minimum: 1, maximum: 31622400, default: 3600}}
        - {name: steps, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 24}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/HistorySummary"}}}}
        default: *error

  /backup:
    post:
      summary: Copy the home into a new or empty folder of the server. Replies when it is done.
      x-audience: admin
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Backup"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/BackedUp"}}}}
        default: *error

  /users:
    get:
      summary: The users
      x-audience: admin
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Users"}}}}
        default: *error
    post:
      summary: Add a user
      x-audience: admin
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/NewUser"}}}}
      responses: *user
  /users/{user}:
    parameters: &inUser [&userName {name: user, in: path, required: true, schema: {type: string}}]
    get: {summary: One user, x-audience: admin, responses: *user}
    patch:
      summary: Change a role or a password. An analyst may change only their own password.
      x-audience: user
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/UserChange"}}}}
      responses: *user
    delete: {summary: Remove a user, x-audience: admin, responses: *done}
  /users/{user}/grants:
    parameters: *inUser
    put:
      summary: Replace a user's grants. 409 `conflict` if `revision` is not the user's current one.
      description: >
        Two grants of one project and table are a 400. If the list keeps a project's grant but leaves out a table's grant
        that is closed, hides columns or filters rows, that table stays as `closed`. To open it, grant it without limits.
      x-audience: admin
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Grants"}}}}
      responses: *user
  /users/{user}/tokens:
    parameters: *inUser
    get:
      summary: A user's API tokens. Here and below, an analyst may name only themselves.
      x-audience: user
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Tokens"}}}}
        default: *error
    post:
      summary: Make an API token. Its secret is shown only here.
      x-audience: user
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/NewToken"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Token"}}}}
        default: *error
  /users/{user}/tokens/{token}:
    parameters: [*userName, {name: token, in: path, required: true, schema: {type: string}}]
    delete: {summary: Revoke a token by its id, x-audience: user, responses: *done}

components:
  securitySchemes:
    basic: {type: http, scheme: basic}
    token: {type: http, scheme: bearer}
    session: {type: apiKey, in: cookie, name: kyanite_session}
  responses:
    Error: {description: A fault, content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}}

  # A reply has every property of its schema, unless that lists which are `required`.
  schemas:
    Error:
      type: object
      properties:
        error:
          type: object
          properties:
            message: &text {type: string}
            code:
              enum: [invalid_definition, not_supported, limit_exceeded, not_found, bad_source, duplicate_lookup_key,
                     invalid_query, no_route, data_loss, conflict, storage, stopped, bad_request, unauthenticated,
                     forbidden, throttled, busy, timed_out, method_not_allowed, internal]
    Routes:
      type: object
      properties:
        routes:
          type: array
          items: {type: object, properties: {method: *text, path: *text, audience: {enum: [anyone, user, admin]}}}
    Login:
      type: object
      required: [name, password]
      properties: {name: *text, password: *text}

    Query:
      type: object
      required: [sql]
      properties:
        sql: *text
        project: {type: string, default: default}
        parameters:
          description: One for each `?`. Send a number of over 15 digits as a string, unless it is a 64-bit integer.
          type: array
          items: {type: [string, number, boolean, "null"]}
        dialect: {enum: [duckdb, kylin, postgres], default: duckdb}
        route: {enum: [auto, cube, source], default: auto}
        time_zone: {type: string, description: By default the project's}
        limit: {type: integer, minimum: 0, description: Further rows are left out; 0 is no limit}
        format: {enum: [json, csv], default: json}
    Answer:
      type: object
      properties:
        columns: &columns {type: array, items: {type: object, properties: {name: *text, type: *text}}}
        rows:
          description: Numbers keep every digit, which may be more than a double holds
          type: array
          items: {type: array, items: {type: [string, number, boolean, "null"]}}
        stats:
          type: object
          properties:
            served_by: &servedBy {enum: [cube, source, mixed]}
            indexes: &texts {type: array, items: {type: string}}
            rows_scanned: &count {type: integer}
            bytes_scanned: *count
            files_scanned: *count
            files_total: *count
            elapsed_ms: &number {type: number}
            reason: &maybeText {type: [string, "null"]}
            stale: &flag {type: boolean}
            approximate: *flag
            built_at: *maybeText
            full_scan: *flag
            as_of: {type: [string, "null"], description: The moment as of which the copied tables are}
        truncated: *flag
        cached: *flag
    Explanation:
      type: object
      properties:
        served_by: *servedBy
        indexes: {type: array, items: {type: object, properties: {name: *text, dimensions: *texts, rows: *count}}}
        notes: *texts
        reason: *maybeText
        add: {type: [object, "null"], properties: {model: *text, yaml: *text}}
        stale: *flag
        approximate: *flag
        built_at: *maybeText
        full_scan: *flag

    Projects:
      type: object
      properties: {projects: {type: array, items: {type: object, properties: {name: *text}}}}
    Schema:
      type: object
      properties:
        time_zone: *text
        tables:
          type: array
          items:
            type: object
            properties:
              name: {type: string, description: "`name` or `schema.name`"}
              sql: {type: string, description: "The name, quoted for SQL"}
              columns: *columns
    Outlines:
      type: object
      properties: {models: {type: array, items: {$ref: "#/components/schemas/Outline"}}}
    Outline:
      description: Each `sql` is ready to use. Columns are qualified by alias, and computed columns are spelled out.
      type: object
      properties:
        name: *text
        fact:
          type: object
          properties: {table: *text, alias: *text, sql: {type: string, description: What follows FROM}}
        joins:
          description: In order. A query needs every inner join, and the left joins that it reads.
          type: array
          items:
            type: object
            properties:
              table: *text
              alias: *text
              type: {enum: [inner, left]}
              condition: *text
              sql: {type: string, description: The whole JOIN clause}
              tables: &aliases {type: array, items: {type: string}, description: The aliases that it reads}
        filter: {type: [string, "null"], description: The cube answers only queries that repeat it in WHERE}
        dimensions:
          type: array
          items: {type: object, properties: {name: *text, sql: *text, type: *text, tables: *aliases}}
        measures:
          description: Those that give one value for a group; a percentile is the median. `count(*)` is always stored.
          type: array
          items: {type: object, properties: {name: *text, sql: *text, tables: *aliases}}
        hierarchies: {type: array, items: *texts, description: "Names of dimensions, coarsest first"}

    Export:
      type: object
      properties: {yaml: *text}
    Apply:
      type: object
      required: [yaml]
      properties:
        yaml: {type: string, description: A definition file. Without `time_zone` it keeps the project's zone.}
        folder: {type: string, description: Where relative paths start; by default the server's working folder}
        dry_run: *flag
        prune: *flag
        allow_data_loss: *flag
        revisions:
          description: The revision that each named table and model must have; empty text for one that must not exist
          type: object
          required: []
          properties:
            tables: {type: object, additionalProperties: *text}
            models: {type: object, additionalProperties: *text}
    Applied:
      type: object
      properties:
        project: *text
        changes: {type: array, items: {$ref: "#/components/schemas/Change"}}
        models_to_build: *texts
        warnings: *texts
    Change:
      type: object
      properties:
        subject: {enum: [table, model, connection]}
        name: *text
        action: {enum: [added, changed, unchanged, removed]}
    ModelChoice:
      type: object
      required: []
      properties: {model: *text}

    Tables:
      type: object
      properties: {tables: {type: array, items: {$ref: "#/components/schemas/Table"}}}
    Table:
      type: object
      properties:
        name: *text
        revision: *text
        yaml: {type: string, description: A definition file that holds it alone}
        source: {enum: [files, lake, hive, database, topic, view]}
        files: *count
        bytes: *count
        models: {type: array, items: *text, description: Those that use it}
        columns:
          type: array
          items: {type: object, properties: {name: *text, type: *text, computed: *flag}}
        statistics: {oneOf: [{$ref: "#/components/schemas/Statistics"}, {type: "null"}]}
    Analysis:
      type: object
      properties: {tables: {type: array, items: {$ref: "#/components/schemas/Statistics"}}}
    Statistics:
      type: object
      properties:
        name: *text
        rows: *count
        columns:
          type: array
          items:
            type: object
            properties: {name: *text, type: *text, cardinality: *count, nulls: *count, min: *maybeText, max: *maybeText}

    Connections:
      type: object
      properties:
        connections:
          type: array
          items:
            type: object
            properties:
              name: *text
              url: *text
              password_env: *maybeText
              token_env: *maybeText
              tables: {type: array, items: *text, description: The project's tables that use it}
        offered_variables: {type: array, items: *text, description: Those of `kyanite serve --offer-env`}
    ConnectionTest:
      type: object
      required: [url]
      properties: {url: *text, password_env: *text, token_env: *text}
    RemoteTables:
      type: object
      properties: {tables: *texts}
    Proposal:
      type: object
      properties:
        name: {type: string, description: Proposed for the project's table}
        columns: *columns
        yaml: {type: string, description: "A definition file with this one table, ready to apply"}
        notes: *texts
    Sources:
      type: object
      properties:
        sources:
          type: array
          items:
            type: object
            properties:
              table: *text
              connection: *text
              as_of: *text
              lag_seconds: *count
              rows: *count
              messages_behind: {type: [integer, "null"], description: Of a topic}
              messages_set_aside: {type: [integer, "null"], description: Of a topic}
              set_aside_files: *texts
              error: {type: [string, "null"], description: Why the broker could not be asked}

    Models:
      type: object
      properties: {models: {type: array, items: {$ref: "#/components/schemas/Model"}}}
    Model:
      type: object
      properties:
        name: *text
        revision: *text
        yaml: {type: string, description: A definition file that holds it alone}
        fact: *text
        time_zone: *text
        partitioned: *flag
        stale: {type: boolean, description: Whether it needs a build}
        cause: *maybeText
        built_segments: *count
        fact_rows: *count
        bytes: *count
        built_at: {type: [string, "null"], description: Of its newest segment}
        schedule: &maybeSchedule {oneOf: [{$ref: "#/components/schemas/Schedule"}, {type: "null"}]}
    Infer:
      type: object
      description: Needs either `paths` or `tables`.
      required: []
      properties:
        paths: {type: array, items: *text, description: "Files, folders or globs on the server, S3 or HDFS; each gives a table"}
        folder: {type: string, description: Where relative paths start; by default the server's working folder}
        tables: {type: array, items: *text, description: Tables of the project. The answer then has only models.}
        fact: *text
        queries: {type: string, description: SQL statements to fit the models to}
        dialect: {enum: [duckdb, kylin, postgres]}
        budget_bytes: {type: integer, minimum: 1, description: By default the source's size}
    Inferred:
      type: object
      properties:
        yaml: *text
        warnings: *texts
    AdviceChoice:
      type: object
      required: []
      properties:
        budget_bytes: {type: integer, minimum: 1, description: For the whole cube}
        ids: {type: array, items: *text, description: By default all}
    Advice:
      type: object
      properties:
        model: *text
        budget_bytes: *count
        current_bytes: {type: integer, description: Once all of the model's indexes are built}
        expected_bytes: {type: integer, description: With every recommendation taken}
        queries: {type: integer, description: The history's aggregations of the model's fact table}
        served_now: *count
        served_then: *count
        applied: {type: integer, description: How many recommendations this request took}
        notes: *texts
        recommendations:
          type: array
          items:
            type: object
            properties:
              id: *text
              kind: {enum: [index, dimension, measure, sort_order, shard, removal]}
              description: *text
              yaml: {type: string, description: The keys of a model that would say the same}
              queries_helped: *count
              expected_bytes: {type: integer, description: By which the cube grows; negative if it shrinks}
              expected_gain: {type: number, description: How many times as quick those queries become}
    Preview:
      type: object
      required: [yaml]
      properties:
        yaml: {type: string, description: A definition file with one model}
        limit: {type: integer, minimum: 0, description: The most indexes to list; by default all. The totals count all.}
    Plan:
      type: object
      properties:
        index_count: *count
        indexes:
          type: array
          items:
            type: object
            description: A preview leaves out `groups`.
            required:
              [id, dimensions, measures, origin, built, state, rows, bytes, estimated_rows, estimated_bytes, hits, last_hit_at]
            properties:
              id: *text
              dimensions: *texts
              measures: *texts
              origin: {enum: [group, base, single, table, recommended], description: What in the definition asks for it}
              groups:
                type: array
                items: *count
                description: For the origin `group`, the groups that allow its dimensions, numbered from 1
              built: *flag
              state: {enum: [built, partial, unbuilt], description: "`partial`: only some segments have it"}
              rows: &maybeCount {type: [integer, "null"]}
              bytes: *maybeCount
              estimated_rows: *maybeCount
              estimated_bytes: *maybeCount
              hits: {type: integer, description: The queries in the history that read it; 0 in a preview}
              last_hit_at: *maybeText
        bytes: {type: integer, description: Of what is built}
        source_bytes: *count
        expansion_rate: &maybeNumber {type: [number, "null"]}
        estimated_bytes: *maybeCount
        estimated_expansion_rate: *maybeNumber
        joints: {type: array, items: {type: object, properties: {dimensions: *texts, cardinality_product: *number}}}
        warnings: *texts
    GroupsPreview:
      type: object
      properties:
        yaml: {type: string, description: A definition file with one model}
    Groups:
      type: object
      properties:
        index_count:
          type: [integer, "null"]
          description: The distinct indexes of the groups, the base index and `indexes`. Null if a group or the model is over its limit.
        max_indexes_per_group: *count
        groups:
          type: array
          items:
            type: object
            properties:
              index_count:
                type: number
                description: Its combinations, `excluded_indexes` among them. Exact up to 2^53, and at most the largest double.
              by_size: {type: array, items: *number, description: "Those of one dimension, of two, and so on"}
              lattice:
                type: [array, "null"]
                description: >-
                  Every combination of `include`, counting down in binary with its first dimension as the highest digit.
                  Null for more than seven dimensions.
                items:
                  type: object
                  properties:
                    dimensions: *texts
                    pruned: {type: [string, "null"], description: Why the group has no such index}

    Status:
      type: object
      properties:
        name: *text
        stale: *flag
        cause: *maybeText
        unread_files: *texts
        unfinished_files: *texts
        segments:
          type: array
          items:
            type: object
            properties:
              range: *text
              from: &maybeDay {type: [string, "null"], format: date}
              to: *maybeDay
              undated: *flag
              state: {enum: [fresh, behind, stale, frozen, missing, expired]}
              cause: *maybeText
              fact_rows: *count
              indexes: *count
              bytes: *count
              files: *count
              built_at: *maybeText
    SegmentChoice:
      description: The segments that lie wholly in the range. Needs a range, `all` or `older_than_days`.
      type: object
      required: []
      properties:
        from: &from {type: string, format: date, description: The first day}
        to: &to {type: string, format: date, description: The day after the last}
        undated: &undated {type: boolean, description: Only the rows without a date}
        all: *flag
        older_than_days: *count
        allow_data_loss: *flag
    Edited:
      type: object
      properties: {segments: {type: array, items: *text, description: The ranges of those that changed}}
    Build:
      type: object
      required: []
      properties: {from: *from, to: *to, undated: *undated, algorithm: {enum: [auto, layer, inmem]}, allow_data_loss: *flag}
    Merge:
      type: object
      required: []
      properties: {from: *from, to: *to}
    Schedule:
      description: A build at each moment that lies `offset_seconds` past a multiple of `every_seconds` since 1970, UTC
      type: object
      required: [every_seconds]
      properties: {every_seconds: {type: integer, minimum: 1}, offset_seconds: {type: integer, minimum: 0, default: 0}}
    Scheduled:
      type: object
      properties: {schedule: *maybeSchedule}
    Jobs:
      type: object
      properties: {jobs: {type: array, items: {$ref: "#/components/schemas/Job"}}}
    Job:
      type: object
      properties:
        id: *count
        kind: {enum: [build, refresh, merge]}
        model: *text
        from: *maybeDay
        to: *maybeDay
        undated: *flag
        state: {enum: [NEW, PENDING, RUNNING, FINISHED, ERROR, DISCARDED, STOPPED], description: A paused job is STOPPED}
        created_at: *text
        ended_at: *maybeText
        steps: {type: array, items: {type: object, properties: {name: *text, done: *number, seconds: *number}}}
        log: *texts
    Verification:
      type: object
      properties:
        files: *count
        bytes: *count
        collected_files: *count
        damaged: {type: array, items: {type: object, properties: {model: *text, path: *text, fault: *text}}}
    Backup:
      type: object
      required: [folder]
      properties: {folder: *text}
    BackedUp:
      type: object
      properties: {folder: *text, files: *count}

    History:
      type: object
      properties:
        next: {type: [integer, "null"], description: The `before` of the next page}
        queries:
          type: array
          items:
            type: object
            properties:
              id: *count
              at: *text
              user: {type: [string, "null"], description: Null on the command line}
              channel: {enum: [cli, rest, kylin, postgres]}
              dialect: {enum: [duckdb, kylin, postgres]}
              sql: *text
              truncated: {type: boolean, description: "`sql` is only the query's start, and may give another answer if run"}
              route: {enum: [cube, source, mixed, error]}
              reason: {type: [string, "null"], description: "Why the source or a large snapshot was read, or the error"}
              full_scan: {type: boolean, description: "For want of an index, the cube went through a large snapshot"}
              indexes: *texts
              rows: *count
              files_scanned: *count
              rows_scanned: *count
              bytes_scanned: *count
              elapsed_ms: *number
              cached: *flag
    HistorySummary:
      type: object
      properties:
        total: {$ref: "#/components/schemas/Period"}
        periods: {type: array, items: {$ref: "#/components/schemas/Period"}, description: "Oldest first, up to now"}
    Period:
      description: The share and the percentiles are of the queries that did not fail; null if there are none
      type: object
      properties:
        start: *text
        queries: *count
        cube: *count
        source: *count
        mixed: *count
        error: *count
        cube_share: *maybeNumber
        p50_ms: *maybeNumber
        p95_ms: *maybeNumber
        p99_ms: *maybeNumber

    Users:
      type: object
      properties: {users: {type: array, items: {$ref: "#/components/schemas/User"}}}
    User:
      type: object
      properties:
        name: *text
        role: &role {enum: [admin, analyst]}
        revision: {type: string, description: Changes with the role and the grants. Empty text unless the caller is an admin.}
        grants: &grants {type: array, items: {$ref: "#/components/schemas/Grant"}, description: Shown only to admins}
    NewUser:
      type: object
      required: [name, role, password]
      properties: {name: *text, role: *role, password: *text}
    UserChange:
      description: One's own password needs `old_password`. A new password ends the user's API tokens and other browser sessions.
      type: object
      required: []
      properties: {role: *role, password: *text, old_password: *text}
    Grants:
      type: object
      required: [grants]
      properties:
        grants: *grants
        revision: {type: string, description: "The user's, as read with the grants. Without it, nothing is checked."}
    Grant:
      type: object
      required: [project]
      properties:
        project: *text
        table: {type: string, default: "*", description: A grant that names a table overrides one of `*`}
        hidden_columns: *texts
        row_filter: {type: string, description: A condition on the table's columns; empty for all rows}
        closed: {type: boolean, default: false, description: The table cannot be read although its project is granted}
    Tokens:
      type: object
      properties: {tokens: {type: array, items: {$ref: "#/components/schemas/Token"}}}
    NewToken:
      type: object
      required: []
      properties: {label: *text}
    Token:
      type: object
      required: [id, label, created_at]
      properties: {id: *text, label: *text, created_at: *text, secret: *text}
