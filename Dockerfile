FROM python:3.14.8-slim-trixie AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/tallybird \
 && /opt/tallybird/bin/pip install --no-cache-dir --constraint constraints.txt ".[fast]"

FROM python:3.14.8-slim-trixie
COPY --from=build /opt/tallybird /opt/tallybird
RUN useradd --uid 10001 --create-home tallybird \
 && install --directory --owner tallybird /models /kernels
ENV PATH=/opt/tallybird/bin:$PATH \
    NUMBA_CACHE_DIR=/kernels \
    TALLYBIRD_STORE=/models \
    TALLYBIRD_HTTP=0.0.0.0:9877
USER 10001
WORKDIR /home/tallybird

# Compile the kernels now, so that a worker starts at once.
RUN tallybird synthetic --count 3000 > sample.jsonl \
 && tallybird learn sample.jsonl --store sample \
 && tallybird classify sample.jsonl --store sample > /dev/null \
 && tallybird explain "a first try" --store sample > /dev/null \
 && rm -r sample sample.jsonl

EXPOSE 9877
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "from urllib.request import urlopen; urlopen('http://127.0.0.1:9877/readyz')"]
ENTRYPOINT ["tallybird"]
CMD ["run"]
