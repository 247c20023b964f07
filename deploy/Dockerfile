# The orchestrator's image. From the repository's root:
#
#   docker build -f deploy/Dockerfile -t hpt:0.1.0 .
ARG BASE=python:3.12-slim

FROM ${BASE} AS build
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY sdk sdk
COPY orchestrator orchestrator
RUN python3 -m venv /opt/hpt && /opt/hpt/bin/pip install --no-cache-dir '.[postgres,qmc]'

FROM ${BASE}
COPY --from=build /opt/hpt /opt/hpt
RUN mkdir /data && chown 1000:1000 /data
ENV PATH=/opt/hpt/bin:/usr/local/bin:/usr/bin:/bin HPT_HOME=/data
# A number, so that Kubernetes can tell that it is not root.
USER 1000:1000
WORKDIR /data
EXPOSE 7420 7423
ENTRYPOINT ["hpt"]
CMD ["serve", "--listen", "0.0.0.0:7420", "--ui-listen", "0.0.0.0:7423"]
