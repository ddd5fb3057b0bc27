"""POST /predict beside fastText behind FastAPI and uvicorn: python -m benchmarks.predict

One client sends requests back to back on one connection. Rounds alternate between the servers.
Then it times tweets from topic to topic, with and without a flood of requests.
"""

import asyncio
import json
import socket
import statistics
import subprocess
import sys
import time
from contextlib import closing, contextmanager, nullcontext
from http.client import HTTPConnection
from urllib.parse import urlsplit

from benchmarks.datasets import load
from benchmarks.traffic import corona_model, kafka
from tests.support import free_port, wait_until

ROUNDS, ROUND_SECONDS = 3, 1.5
FLOODING_CLIENTS = 100
TIMED_TWEETS = 60
JSON = {"Content-Type": "application/json"}


def fasttext_server(port):
    import uvicorn
    from fastapi import FastAPI
    from pydantic import BaseModel

    from benchmarks.peers import FastText

    class Tweet(BaseModel):
        id: str
        text: str

    model, app = FastText(), FastAPI()
    model.learn(load("corona"))

    @app.post("/predict")
    async def predict(tweets: list[Tweet]) -> list[dict[str, str]]:
        labels = model.classify([tweet.text for tweet in tweets])
        return [{"id": each.id, "label": label} for each, label in zip(tweets, labels, strict=True)]

    uvicorn.run(app, port=int(port), access_log=False, log_level="error")


def flood(url):
    import aiohttp

    text = " ".join(load("corona", "test").texts).encode()[: 8000 if "explain" in url else 200]

    async def client(session):
        while True:
            async with session.post(url, data=text) as response:
                await response.read()

    async def clients():
        async with aiohttp.ClientSession() as session:
            await asyncio.gather(*(client(session) for _ in range(FLOODING_CLIENTS)))

    print(flush=True)
    asyncio.run(clients())


@contextmanager
def running(*arguments):
    command = [sys.executable, "-m", "benchmarks.predict", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()


def tweets_a_second(port, size):
    tweets = [{"id": str(n), "text": text} for n, text in enumerate(load("corona", "test").texts)]
    bodies = [json.dumps(tweets[at : at + size]).encode() for at in range(0, 3000, size)]
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        done, started = 0, time.perf_counter()
        while (seconds := time.perf_counter() - started) < ROUND_SECONDS:
            connection.request("POST", "/predict", bodies[done % len(bodies)], JSON)
            response = connection.getresponse()
            assert response.read()
            assert response.status == 200
            done += 1
    return done * size / seconds


def answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def latencies_ms(pipeline, consumer):
    producer = pipeline.producer(**{"linger.ms": 0})
    producer.produce(pipeline.input, b"a new producer waits half a second for its id")
    assert consumer.poll(60)
    for _ in range(TIMED_TWEETS):
        started = time.perf_counter()
        producer.produce(pipeline.input, b"no pasta left")
        assert consumer.poll(60)
        yield 1000 * (time.perf_counter() - started)


def main():
    peer_port = free_port()
    with kafka() as new_pipeline, new_pipeline(model=corona_model()) as pipeline:
        worker = pipeline.start("--partitions", 1)
        ports = urlsplit(worker.url).port, peer_port
        print(
            "| tweets a request | Tallybird /s | fastText /s | ratio |\n| --- | --- | --- | --- |"
        )
        with running("fasttext_server", peer_port):
            wait_until(lambda: answers(peer_port), seconds=300)
            for size in (1, 100):
                rates = [[tweets_a_second(port, size) for port in ports] for _ in range(ROUNDS)]
                ours, theirs = map(statistics.median, zip(*rates, strict=True))
                print(f"| {size} | {ours:,.0f} | {theirs:,.0f} | {ours / theirs:.2f} |", flush=True)

        print("\n| flood | median ms, topic to topic | slowest |\n| --- | --- | --- |")
        consumer = pipeline.consumer(pipeline.output)
        list(latencies_ms(pipeline, consumer))
        for path in (None, "/explain", "/predict"):
            with running("flood", worker.url + path) if path else nullcontext() as flooding:
                if flooding:
                    flooding.stdout.readline()
                took = list(latencies_ms(pipeline, consumer))
            print(f"| {path or 'none'} | {statistics.median(took):.0f} | {max(took):.0f} |")
        consumer.close()


if __name__ == "__main__":
    globals()[sys.argv[1] if sys.argv[1:] else "main"](*sys.argv[2:])
