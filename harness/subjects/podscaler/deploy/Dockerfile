# From the root of a checkout:
#   docker build -f harness/subjects/podscaler/deploy/Dockerfile -t pod-scaler .
FROM python:3.13-slim
COPY pyproject.toml README.md /source/
COPY harness /source/harness
RUN mkdir /source/suites /source/clusters \
    && pip install --no-cache-dir "/source[gcs]" \
    && rm -r /source
USER 65532
# The address is given here so that the image takes exactly the arguments of the original's.
ENTRYPOINT ["kube-harness", "pod-scaler", "--bind-address=0.0.0.0"]
