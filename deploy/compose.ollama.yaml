# Adds a model that runs here and needs no key. HERMES_MODEL chooses another.
# docker compose -f compose.yaml -f compose.ollama.yaml up -d
services:
  hermes:
    environment:
      HERMES_PROVIDER: ollama
      HERMES_MODEL: &model ${HERMES_MODEL:-qwen3:8b}
      OLLAMA_BASE_URL: http://ollama:11434/v1
      OLLAMA_PROXY: "off"
    depends_on:
      pull:
        condition: service_completed_successfully

  ollama:
    image: ollama/ollama
    environment:
      # Its default is too short for tools and a conversation, and it cuts what does not fit without saying so.
      OLLAMA_CONTEXT_LENGTH: "32768"
    volumes:
      - models:/root/.ollama
    restart: unless-stopped
    healthcheck:
      test: [CMD, ollama, list]
      interval: 10s

  pull:
    image: ollama/ollama
    command: [pull, *model]
    environment:
      OLLAMA_HOST: ollama:11434
    depends_on:
      ollama:
        condition: service_healthy

volumes:
  models:
