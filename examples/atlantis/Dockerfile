# The official image has no Python. Build from the root of a clone of hopcheck:
#   docker build -f examples/atlantis/Dockerfile -t atlantis-hopcheck .
ARG ATLANTIS_VERSION=v0.47.1
FROM ghcr.io/runatlantis/atlantis:${ATLANTIS_VERSION}-alpine

USER root
RUN apk add --no-cache python3
COPY pyproject.toml README.md LICENSE /tmp/hopcheck/
COPY checker /tmp/hopcheck/checker
COPY policies /tmp/hopcheck/policies
RUN python3 -m venv /opt/hopcheck \
    && /opt/hopcheck/bin/pip install --no-cache-dir /tmp/hopcheck \
    && ln -s /opt/hopcheck/bin/hopcheck /usr/local/bin/hopcheck \
    && rm -r /tmp/hopcheck \
    && hopcheck --version
USER atlantis
