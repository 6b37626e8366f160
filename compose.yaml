# PostgreSQL, the server and a Ray cluster on one host. docs/scale.md says how to start it.
name: inkmatch

x-node: &node
  build: .
  init: true
  restart: unless-stopped
  shm_size: 4gb # Ray passes files between its processes there.
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  database:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: inkmatch
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?put it in .env}
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username inkmatch
      interval: 5s
    networks: [records]
    volumes: [database:/var/lib/postgresql]

  # A process that uses the cluster must run beside one of its nodes, so the head runs here too.
  server:
    <<: *node
    depends_on:
      database: {condition: service_healthy}
    entrypoint: [bash, -c]
    command:
      - |
        inkmatch node --host head --cpus 0 &
        until (: >/dev/tcp/head/6379) 2>/dev/null; do kill -0 $$! || exit 1; sleep 1; done
        inkmatch serve "$$GALLERY" --create --host 0.0.0.0 --url "$$URL" \
          --tls-cert /tls/cert.pem --tls-key /tls/key.pem &
        wait -n
        exit 1
    environment:
      GALLERY: postgresql://inkmatch@database/inkmatch
      URL: ${INKMATCH_URL:-https://localhost:8443}
      PGPASSWORD: ${DATABASE_PASSWORD:?put it in .env}
      RAY_AUTH_TOKEN: ${CLUSTER_TOKEN:?put it in .env}
      INKMATCH_CLUSTER: head
      INKMATCH_ORIGINALS: /data/originals
    networks:
      default:
      records:
      cluster: {aliases: [head]}
    ports: ["${INKMATCH_LISTEN:-127.0.0.1:8443}:8000"]
    volumes:
      - originals:/data
      - index:/home/inkmatch/.cache/inkmatch
      - ./tls:/tls:ro
      - ${INKMATCH_INBOX:-./inbox}:/inbox:ro

  # Workers reach neither the database nor the internet.
  worker:
    <<: *node
    depends_on: [server]
    entrypoint: [bash, -c]
    command:
      - exec inkmatch node --join head --host "$$HOSTNAME" --cpus ${WORKER_CPUS:-4}
    deploy: {replicas: 2}
    environment:
      RAY_AUTH_TOKEN: ${CLUSTER_TOKEN:?put it in .env}
    networks: [cluster]

networks:
  default:
  records: {internal: true}
  cluster: {internal: true}

volumes:
  database:
  index:
  originals:
