# The full image has the compilers that a dependency needs on a platform for which it has no wheel.
FROM python:3.11-bookworm AS build
WORKDIR /source
COPY pyproject.toml setup.py constraints.txt README.md ./
COPY stream_app stream_app
COPY spinestream spinestream
# Unlike the flag, the variable also reaches the environment in which pip builds the package.
ENV PIP_CONSTRAINT=/source/constraints.txt
RUN python -m venv /opt/spinestream && /opt/spinestream/bin/pip install --no-cache-dir .

FROM python:3.11-slim-bookworm
COPY --from=build /opt/spinestream /opt/spinestream
RUN useradd --create-home --uid 10001 spinestream
USER 10001
WORKDIR /home/spinestream
ENV PATH=/opt/spinestream/bin:$PATH NUMBA_CACHE_DIR=/home/spinestream/.cache/numba
# Compile the learners' loops now, so that a new container need not, even on another model of CPU.
RUN spinestream compile --all --portable
ENTRYPOINT ["spinestream"]
CMD ["worker"]
