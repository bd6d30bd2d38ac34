# Copy this file and "run" into your likelihood's folder, and adapt them.
# Make "run" start a program that speaks the line protocol.
FROM nestling-worker
USER root
COPY requirements.txt ./
RUN pip install --no-cache-dir --requirement requirements.txt
COPY --chown=65534:65534 . ./
USER 65534:65534
