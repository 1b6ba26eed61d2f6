# The full image has the compilers that a dependency needs on a platform for which it has no wheel.
FROM python:3.11-bookworm AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY stream_app stream_app
COPY spinestream spinestream
RUN python -m venv /opt/spinestream \
    && /opt/spinestream/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.11-slim-bookworm
COPY --from=build /opt/spinestream /opt/spinestream
RUN useradd --create-home --uid 10001 spinestream
USER 10001
WORKDIR /home/spinestream
ENV PATH=/opt/spinestream/bin:$PATH NUMBA_CACHE_DIR=/home/spinestream/.cache/numba
# Compile the learners' loops now, so that a new container need not.
RUN spinestream compile --all
ENTRYPOINT ["spinestream"]
CMD ["worker"]
