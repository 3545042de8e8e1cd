# docker build -t apportion .                    the CPU image
# docker build -t apportion:gpu --target gpu .   with the CUDA libraries; the driver is the host's
#
# BASE is any image with a `python3` of 3.14 and its `venv` module.
ARG BASE=python:3.14-slim

FROM ${BASE} AS build-cpu
ENV PATH=/opt/apportion/bin:$PATH NUMBA_CACHE_DIR=/opt/apportion/kernels \
    PIP_NO_CACHE_DIR=1 PIP_CONSTRAINT=/source/constraints.txt
COPY pyproject.toml constraints.txt README.md LICENSE /source/
COPY clients/cli /source/clients/cli
COPY clients/python /source/clients/python
COPY models /source/models
COPY server /source/server
COPY training /source/training
RUN python3 -m venv /opt/apportion && pip install '/source[cluster]'
# The kernels are compiled here, so that a container starts in seconds.
RUN python -c 'import apportion_server; apportion_server.Solver(device="cpu").warm_up()'

FROM build-cpu AS build-gpu
RUN pip install '/source[gpu]' \
    && python -c 'import apportion_server; apportion_server.Solver(device="cpu").warm_up()'

FROM ${BASE} AS runtime
# A container's own address is not loopback, so the server needs authenticated TLS or
# APPORTION_INSECURE=true. The metrics port stays on loopback unless APPORTION_METRICS_HOST is set.
ENV PATH=/opt/apportion/bin:$PATH \
    NUMBA_CACHE_DIR=/tmp/kernels \
    APPORTION_HOST=0.0.0.0 \
    MALLOC_ARENA_MAX=8 \
    PYTHONDONTWRITEBYTECODE=1
USER 65532:65532
EXPOSE 50051 9464
# The metrics port opens once the server is warm, and needs no credentials.
HEALTHCHECK --interval=15s --timeout=5s --start-period=300s \
    CMD ["python", "-c", "import os, http.client as h; c = h.HTTPConnection('127.0.0.1', int(os.getenv('APPORTION_METRICS_PORT', 9464))); c.request('GET', '/metrics'); exit(c.getresponse().status != 200)"]
# The kernels are copied to where those of another processor can be added. With nowhere to write,
# the start compiles again.
ENTRYPOINT ["sh", "-c", "cp -rn /opt/apportion/kernels/. \"$NUMBA_CACHE_DIR\" 2>/dev/null; exec apportion \"$@\"", "apportion"]
CMD ["serve"]

FROM runtime AS gpu
ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility
COPY --from=build-gpu /opt/apportion /opt/apportion

FROM runtime AS cpu
COPY --from=build-cpu /opt/apportion /opt/apportion
