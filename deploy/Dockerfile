# From the project's folder: docker build -f deploy/Dockerfile -t hermes .
# It needs BuildKit. docs/containers.md describes the arguments.
ARG BASE_IMAGE=debian:bookworm-slim
ARG RUST_IMAGE=rust:1-slim-bookworm
# The path, in the project's folder, of a hermes that is already built. With it, nothing is compiled.
ARG PROGRAM=

FROM ${RUST_IMAGE} AS program
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/source/target \
    cargo install --profile dist --locked --path . --root /out

FROM scratch AS program-given
ARG PROGRAM
COPY ${PROGRAM} /out/bin/hermes

FROM program${PROGRAM:+-given} AS chosen

FROM ${BASE_IMAGE}
ARG EXTRA_PACKAGES=
# Jobs' scripts need bash and Python, and the bundled skills gh, git, lsof and procps. Bubblewrap is left out, since
# containers forbid the user namespaces that it needs, so the sandbox uses Landlock.
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        bash ca-certificates curl gh git jq lsof openssh-client procps python3 python3-venv tini tzdata \
        ${EXTRA_PACKAGES} \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 hermes \
    && useradd --uid 10001 --gid hermes --shell /bin/bash --create-home hermes \
    && install -d -o hermes -g hermes -m 700 /data
COPY --chmod=755 deploy/entrypoint.sh /usr/local/bin/hermes-entrypoint
COPY --chmod=755 --from=chosen /out/bin/hermes /usr/local/bin/hermes
# A program that was built for another system, or for a newer C library, fails here.
RUN hermes version
USER 10001:10001
ENV HERMES_HOME=/data LANG=C.UTF-8
VOLUME /data
WORKDIR /data
# It asks whether this container's gateway runs, so a node that holds no bot is healthy too.
HEALTHCHECK --interval=10s --timeout=10s --start-period=30s CMD ["hermes", "gateway", "status"]
# tini reaps what the agent's commands leave behind.
ENTRYPOINT ["tini", "-g", "--", "hermes-entrypoint"]
CMD ["gateway", "run"]
