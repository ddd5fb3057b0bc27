"""A real model behind the real HTTP server, driven as the loop drives it."""

import threading
import time
import urllib.error
import urllib.request

import numpy as np
from prometheus_client.parser import text_string_to_metric_families

from model_store.data import Examples
from model_store.model import Model
from model_store.settings import Settings
from worker.monitoring.monitor import Monitor

TEXTS = {"good": "lovely kind staff", "bad": "awful rude queue"}


class Served:
    url: str

    def __init__(self):
        self.model = Model(Settings.from_preset(preset="plain"))
        self.lock = threading.Lock()
        self.monitor = Monitor(lambda: self.model, self.lock)
        self.monitor.ready = True

    def learn(self, texts, labels, groups=None):
        times = [int(1000 * time.time())] * len(texts)
        with self.lock:
            self.model.learn(Examples(texts, labels, groups=groups, times=times))
        self.commit(labelled=len(texts))

    def teach(self, count, labels=tuple(TEXTS), group=None):
        """The two texts in turn, under the two labels."""
        pairs = count // 2
        self.learn([*TEXTS.values()] * pairs, [*labels] * pairs, group and [group] * count)

    def classify(self, texts, groups=None):
        with self.lock:
            predictions = self.model.predict(texts)
        self.monitor.predicted(predictions, groups)
        self.commit(classified=len(texts))
        return predictions

    def commit(self, times_ms=(), seconds=0.02, **counts):
        counts = dict.fromkeys(("labelled", "classified", "skipped", "dead_letters"), 0) | counts
        self.monitor.batch(**counts, seconds=seconds, input_times_ms=np.array(times_ms, np.int64))
        self.monitor.turned()

    def request(self, path, body=None):
        """The status and text of a GET, or of a POST where there is a body."""
        try:
            response = urllib.request.urlopen(self.url + path, body, timeout=60)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return response.status, response.read().decode()

    def scrape(self):
        """Values by (name without the prefix, label values in the order of the labels' names)."""
        return {
            (name.removeprefix("tallybird_"), *(labels[key] for key in sorted(labels))): value
            for family in text_string_to_metric_families(self.request("metrics")[1])
            for name, labels, value, *_ in family.samples
        }
