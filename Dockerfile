# One image for every part of a deployment: the server, a cluster's nodes and the commands.
FROM python:3.14-slim

COPY constraints.txt pyproject.toml README.md LICENSE /tmp/inkmatch/
COPY src /tmp/inkmatch/src
RUN pip install --no-cache-dir --constraint /tmp/inkmatch/constraints.txt \
        "/tmp/inkmatch[postgres,ray]" \
    && rm -r /tmp/inkmatch \
    && useradd --create-home --uid 10001 inkmatch \
    && install --directory --owner inkmatch --mode 700 /data

USER inkmatch
WORKDIR /data

# The demo fetches the backbone and fills every cache, so that a container needs no internet.
RUN inkmatch demo /tmp/demo >/dev/null && rm -r /tmp/demo

ENTRYPOINT ["inkmatch"]
CMD ["--help"]
