# From the repository's root: docker build -f deploy/Dockerfile -t strata .
FROM python:3.13-slim

# git is only for a checkout, which may be mounted at /project so that anchors are checked.
RUN apt-get update \
    && apt-get install -y --no-install-recommends git \
    && rm -rf /var/lib/apt/lists/* \
    && git config --system --add safe.directory /project

COPY pyproject.toml constraints.txt README.md LICENSE /source/
COPY src /source/src
RUN pip install --no-cache-dir --constraint /source/constraints.txt \
    "/source[postgres,qdrant,anthropic,openai]"

RUN useradd --create-home --uid 1000 strata && install -d -o strata /data /project
USER strata
ENV STRATA_HOME=/data/strata HF_HOME=/data/models
VOLUME /data
WORKDIR /project
EXPOSE 7411

# A server listens only once its index has caught up, which takes long in a large base.
HEALTHCHECK --start-period=2h CMD ["python", "-c", \
    "import urllib.request; urllib.request.urlopen('http://127.0.0.1:7411/health', timeout=10)"]
ENTRYPOINT ["strata"]
CMD ["serve", "--host", "0.0.0.0"]
