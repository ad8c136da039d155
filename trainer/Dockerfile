ARG BASE_IMAGE=debian:bookworm-slim

FROM ${BASE_IMAGE} AS python
COPY deploy/docker/install-python /usr/local/bin/
RUN install-python
ENV PATH=/opt/venv/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1

FROM python AS pins
COPY pyproject.toml constraints.txt deploy/docker/list_requirements.py ./
RUN grep '^torch==' constraints.txt > torch.txt && python list_requirements.py wandb > requirements.txt

FROM python AS vendor
RUN apt-get update -qq && apt-get install -qqy --no-install-recommends npm
WORKDIR /build
COPY package.json package-lock.json deploy/vendor.py ./
RUN npm ci --omit=dev --ignore-scripts --no-audit --no-fund && python vendor.py . /vendor

FROM python
# This layer is the same in the reward and trainer images, which therefore share it.
ARG TORCH_INDEX_URL=
COPY --from=pins /torch.txt /opt/
RUN pip install -q -r /opt/torch.txt ${TORCH_INDEX_URL:+--extra-index-url "$TORCH_INDEX_URL"}
COPY --from=pins /requirements.txt /constraints.txt /opt/
RUN pip install -q -r /opt/requirements.txt -c /opt/constraints.txt
ENV TOWERFORGE_TRAINER__RUNS_DIR=/runs TOWERFORGE_TRAINER__RESUME=true TOWERFORGE_DATA_DIR=/data
ENV HF_HOME=/weights/huggingface NUMBA_CACHE_DIR=/tmp/numba
COPY --from=vendor /vendor /app/towerforge/vendor
COPY deploy/docker/healthcheck /usr/local/bin/
COPY services/towerforge /app/towerforge
COPY trainer/towerforge_trainer /app/towerforge_trainer
RUN python -m compileall -q /app && chmod -R a+rX /app /usr/local/bin && install -d -o towerforge /runs /data /weights
USER 10001
ENV TOWERFORGE_SERVER__HOST=0.0.0.0 TOWERFORGE_SERVER__PORT=7711 TOWERFORGE_SERVER__METRICS_PORT=9100
# It is healthy only once the reward service is, which may first have weights to download.
HEALTHCHECK --interval=2s --timeout=5s --retries=5 --start-period=900s CMD ["healthcheck"]
CMD ["python", "-m", "towerforge_trainer"]
