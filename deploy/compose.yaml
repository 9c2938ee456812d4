# Three servers behind TLS, on one PostgreSQL. docs/guide/server.md says how to start it.
name: strata

x-server: &server
  build: {context: .., dockerfile: deploy/Dockerfile}
  command: [serve, --host, 0.0.0.0, --url, "https://${STRATA_HOST:-localhost}"]
  environment: &environment
    STRATA_DATABASE_URL: postgresql://strata@postgres/strata
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
    # With the profile `qdrant`: http://qdrant:6333
    STRATA_VECTOR_STORE: ${STRATA_VECTOR_STORE:-pgvector}
    # With the profile `ollama`: openai:nomic-embed-text and http://ollama:11434/v1
    STRATA_EMBEDDING_MODEL: ${STRATA_EMBEDDING_MODEL:-}
    STRATA_EMBEDDING_BASE_URL: ${STRATA_EMBEDDING_BASE_URL:-}
  depends_on:
    postgres: {condition: service_healthy}
  init: true
  restart: unless-stopped

services:
  server-1: {<<: *server, volumes: ["server-1:/data"]}
  server-2: {<<: *server, volumes: ["server-2:/data"]}
  server-3: {<<: *server, volumes: ["server-3:/data"]}

  # An operator's commands: docker compose run --rm admin token create lead --operator
  admin:
    <<: *server
    profiles: [admin]
    command: [--help]
    environment: {<<: *environment, STRATA_HARNESS: human, STRATA_USER: "${USER:-operator}"}
    volumes: ["admin:/data"]
    restart: "no"

  proxy:
    image: caddy:2
    environment:
      STRATA_HOST: ${STRATA_HOST:-localhost}
      STRATA_SERVERS: server-1:7411 server-2:7411 server-3:7411
    ports: ["80:80", "443:443"]
    volumes: ["./Caddyfile:/etc/caddy/Caddyfile:ro", "proxy:/data"]
    restart: unless-stopped

  postgres:
    image: pgvector/pgvector:pg18
    environment:
      POSTGRES_USER: strata
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
    healthcheck:
      # Over TCP, since the image first runs a server of its own on the socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, strata]
      interval: 2s
      retries: 60
    shm_size: 1gb
    volumes: ["postgres:/var/lib/postgresql"]
    restart: unless-stopped

  qdrant:
    image: qdrant/qdrant
    profiles: [qdrant]
    volumes: ["qdrant:/qdrant/storage"]
    restart: unless-stopped

  ollama:
    image: ollama/ollama
    profiles: [ollama]
    volumes: ["ollama:/root/.ollama"]
    restart: unless-stopped

volumes: {server-1: {}, server-2: {}, server-3: {}, admin: {}, proxy: {}, postgres: {}, qdrant: {}, ollama: {}}
