# One API replica and two workers on one Docker host, with PostgreSQL and a shared volume.
name: samplerd

x-environment: &environment
  SAMPLERD_API_KEY: ${SAMPLERD_API_KEY:?set it to NAME:SECRET}
  SAMPLERD_DATABASE_URL: postgres://samplerd:${POSTGRES_PASSWORD:?set it to letters and digits}@postgres/samplerd
  SAMPLERD_SAMPLE_STORE: ${SAMPLERD_SAMPLE_STORE:-/data/samples}
  # Passed on where they are set, for an s3:// sample store.
  AWS_ACCESS_KEY_ID:
  AWS_SECRET_ACCESS_KEY:
  AWS_REGION:
  AWS_ENDPOINT:
  AWS_ALLOW_HTTP:

x-samplerd: &samplerd
  image: samplerd:0.1.0
  environment: *environment
  volumes:
    - samples:/data
  read_only: true
  tmpfs:
    - /tmp
  cap_drop:
    - ALL
  security_opt:
    - no-new-privileges:true
  restart: unless-stopped
  depends_on:
    postgres:
      condition: service_healthy

services:
  api:
    <<: *samplerd
    build: ..
    command: [serve, --role=api]
    ports:
      # Plain HTTP stays on this host; put a TLS proxy in front for others.
      - 127.0.0.1:8080:8080
    deploy:
      resources:
        limits:
          memory: 4G

  worker:
    <<: *samplerd
    # The api service builds the image.
    pull_policy: never
    command: [serve, --role=worker]
    deploy:
      replicas: 2
      resources:
        limits:
          cpus: "2"
          memory: 4G

  postgres:
    image: postgres:15
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: samplerd
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which stays closed while the image initialises the database.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=samplerd]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  database:
  samples:
