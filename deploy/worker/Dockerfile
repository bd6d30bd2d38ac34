# An image with a likelihood's code in it. Copy this file and "run" into your code's folder,
# and adapt them. Any base will do, and it needs no nestling.
FROM python:3.13-slim
RUN install -d -o 65534 -g 65534 /likelihood
WORKDIR /likelihood
COPY requirements.txt ./
RUN pip install --no-cache-dir --requirement requirements.txt
COPY --chown=65534:65534 --chmod=755 . ./
USER 65534:65534
