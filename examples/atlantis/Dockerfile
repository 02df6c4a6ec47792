# The official image has no Python.
#   docker build --build-arg HOPCHECK=git+https://github.com/YOUR-ORG/hopcheck@v0.3.0 -t atlantis-hopcheck .
# For a private copy, put the wheel of the release beside this file, so that the image holds no token:
#   docker build --build-arg HOPCHECK=/context/hopcheck-0.3.0-py3-none-any.whl -t atlantis-hopcheck .
ARG ATLANTIS_VERSION=v0.47.1
FROM ghcr.io/runatlantis/atlantis:${ATLANTIS_VERSION}-alpine

ARG HOPCHECK
USER root
RUN apk add --no-cache python3
RUN --mount=type=bind,target=/context python3 -m venv /opt/hopcheck \
    && /opt/hopcheck/bin/pip install --no-cache-dir "${HOPCHECK:?pass --build-arg HOPCHECK=git+https://...}" \
    && ln -s /opt/hopcheck/bin/hopcheck /usr/local/bin/hopcheck \
    && hopcheck --version
USER atlantis
