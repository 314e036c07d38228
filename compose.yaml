# Untested: this file has never been run. See "Containers" in docs/server.md.
#
#   export POSTGRES_PASSWORD=$(openssl rand -hex 16)    # keep it for later starts
#   docker compose up --build --detach
#   docker compose exec server redline admin key add admin

x-redline: &redline
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 20s
  depends_on:
    database:
      condition: service_healthy
  volumes:
    - home:/data
  # For the variables that your config.toml or `--token-env` names.
  env_file:
    - path: .env
      required: false
  environment:
    REDLINE_DATABASE_URL: postgresql://redline@database/redline
    PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    # Passed on where they are set.
    REDLINE_PUBLIC_URL:
    REDLINE_MODEL:
    REDLINE_BASE_URL:
    REDLINE_API_KEY:
    REDLINE_CONTEXT_WINDOW:
    REDLINE_EFFORT:
    OPENAI_API_KEY:
    ANTHROPIC_API_KEY:
    REDLINE_FORGE:
    REDLINE_FORGE_URL:
    REDLINE_FORGE_TOKEN:
    REDLINE_FORGE_APP_ID:
    REDLINE_FORGE_APP_KEY:
    REDLINE_FORGE_ACCOUNT:
    REDLINE_FORGE_WEBHOOK_SECRET:
    REDLINE_ROBOT:
    REDLINE_ROBOT_URL:
    REDLINE_ROBOT_SECRET:

services:
  database:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: redline
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=redline]
      interval: 2s
      retries: 30

  server:
    <<: *redline
    command: [serve, --host, 0.0.0.0, --no-worker, --no-first-key]
    ports:
      - 127.0.0.1:8080:8080
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8080/healthz')"]
      interval: 10s

  worker:
    <<: *redline
    command: [worker]
    deploy:
      replicas: 2

volumes:
  database:
  home:
