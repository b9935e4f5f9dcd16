# From the top of the repository:
#   docker build -f docker/Dockerfile --target cpu -t tightrope:cpu .
#   docker build -f docker/Dockerfile --target cuda -t tightrope:cuda .
FROM python:3.14.8-slim-bookworm AS base
RUN pip install --no-cache-dir uv==0.14.1 \
    && useradd --create-home --uid 1000 tightrope \
    && install -d -o tightrope -g tightrope /studies /home/tightrope/mlflow
COPY . /opt/tightrope
ENV PATH=/opt/venv/bin:$PATH UV_NO_CACHE=1
WORKDIR /home/tightrope
ENTRYPOINT ["/opt/tightrope/docker/start.sh"]

FROM base AS cuda
RUN /opt/tightrope/docker/install.sh cuda /opt/venv
# The driver comes from the host, through NVIDIA's container toolkit.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER tightrope

FROM base AS cpu
RUN /opt/tightrope/docker/install.sh cpu /opt/venv
USER tightrope
