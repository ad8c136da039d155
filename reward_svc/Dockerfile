ARG BASE_IMAGE=debian:bookworm-slim

FROM ${BASE_IMAGE} AS python
COPY deploy/docker/install-python /usr/local/bin/
RUN install-python
ENV PATH=/opt/venv/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1

FROM python AS pins
COPY pyproject.toml constraints.txt deploy/docker/list_requirements.py ./
RUN grep '^torch==' constraints.txt > torch.txt && python list_requirements.py reward > requirements.txt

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
RUN pip install -q -r /opt/requirements.txt -c /opt/constraints.txt \
    ${TORCH_INDEX_URL:+--extra-index-url "$TORCH_INDEX_URL"}
# For reward.compile. What it builds cannot be loaded from /tmp, which compose mounts without the right to execute.
RUN apt-get update -qq && apt-get install -qqy --no-install-recommends g++ python3-dev && rm -rf /var/lib/apt/lists/*
ENV TORCHINDUCTOR_CACHE_DIR=/weights/inductor TRITON_CACHE_DIR=/weights/triton
# Numba cannot cache beside the source, which is read-only, and would refuse to load.
ENV NUMBA_CACHE_DIR=/tmp/numba
ENV TORCH_HOME=/weights/torch HF_HOME=/weights/huggingface TOWERFORGE_DATA_DIR=/data
COPY --from=vendor /vendor /app/towerforge/vendor
COPY deploy/docker/healthcheck /usr/local/bin/
COPY services/towerforge /app/towerforge
COPY reward_svc/towerforge_reward /app/towerforge_reward
RUN python -m compileall -q /app && chmod -R a+rX /app /usr/local/bin && install -d -o towerforge /weights /data
USER 10001
ENV TOWERFORGE_SERVER__HOST=0.0.0.0 TOWERFORGE_SERVER__PORT=7710 TOWERFORGE_SERVER__METRICS_PORT=9100
HEALTHCHECK --interval=2s --timeout=5s --retries=5 --start-period=900s CMD ["healthcheck"]
CMD ["python", "-m", "towerforge_reward"]
