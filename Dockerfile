FROM python:3.11-slim-bookworm AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source
RUN python -m venv /opt/casebench
COPY requirements/runtime.txt requirements/
RUN /opt/casebench/bin/pip install --no-deps --requirement requirements/runtime.txt
COPY pyproject.toml README.md ./
COPY analysis analysis
COPY annotation annotation
COPY casebench_site casebench_site
COPY static static
COPY templates templates
RUN /opt/casebench/bin/pip install --no-deps .

FROM python:3.11-slim-bookworm
RUN groupadd --gid 10001 casebench && useradd --uid 10001 --gid 10001 --home-dir /data --create-home casebench
COPY --from=build /opt/casebench /opt/casebench
ENV PATH=/opt/casebench/bin:$PATH PYTHONUNBUFFERED=1 CASEBENCH_HOME=/data CASEBENCH_LOG_FORMAT=json
# Celery imports from the working directory, so that is not the volume, where researchers put files.
WORKDIR /opt/casebench
USER 10001:10001
VOLUME /data
EXPOSE 8000
CMD ["casebench", "serve", "--host", "0.0.0.0", "--port", "8000"]
