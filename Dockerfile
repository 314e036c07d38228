# Untested: this image has never been built. See "Containers" in docs/server.md.
FROM python:3.12-slim AS build
COPY pyproject.toml README.md LICENSE /source/
COPY src /source/src
RUN python -m venv /opt/redline && /opt/redline/bin/pip install --no-cache-dir '/source[server,postgres]'

FROM python:3.12-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap git openssh-client \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home redline \
    && install --directory --owner redline /data
COPY --from=build /opt/redline /opt/redline
ENV PATH=/opt/redline/bin:$PATH REDLINE_HOME=/data
USER redline
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["redline"]
CMD ["serve", "--host", "0.0.0.0", "--no-first-key"]
