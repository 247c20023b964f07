# A training image. From the repository's root:
#
#   docker build -f examples/fashion_mnist/Dockerfile -t fashion:1 .
ARG BASE=python:3.12-slim-bookworm
FROM ${BASE}
RUN apt-get update && apt-get install -y dataset-fashion-mnist && rm -rf /var/lib/apt/lists
COPY sdk /source/sdk
RUN pip install --no-cache-dir torch torchvision /source/sdk
WORKDIR /app
COPY examples/fashion_mnist/*.py ./
