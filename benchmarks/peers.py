"""Tallybird and its peers behind one interface, each in its best fair set-up.

Each has `learn(tweets)` and `classify(texts)`, and those that learn from a stream have
`test_then_train(tweets)`. With `cleaning=False` a peer takes texts that `clean` has already seen.
Imports are local, so that a process pays only for the peer that it runs.
"""

import re
import tempfile

from benchmarks.datasets import Tweets

BATCH = 2000

_WORD = re.compile(r"\w+")


def clean(text: str) -> str:
    return " ".join(_WORD.findall(text.lower()))


def batches(items):
    return (items[start : start + BATCH] for start in range(0, len(items), BATCH))


class Tallybird:
    def __init__(self, **settings):
        from model_store import Classifier

        self.classifier = Classifier(**settings)

    def learn(self, tweets: Tweets):
        """Includes the score of each example before it is learned."""
        for batch in batches(tweets):
            self.classifier.partial_fit(batch.texts, batch.labels)

    def classify(self, texts):
        return [label for batch in batches(texts) for label in self.classifier.predict(batch)]

    def test_then_train(self, tweets: Tweets):
        predictions = []
        for text, label in zip(tweets.texts, tweets.labels, strict=True):
            predictions += (
                self.classifier.predict([text]) if self.classifier.model.version else [None]
            )
            self.classifier.partial_fit([text], [label])
        return predictions


class HashingNaiveBayes:
    """scikit-learn's way to learn from a stream. A smaller table makes each batch quicker."""

    def __init__(self, classes):
        from sklearn.feature_extraction.text import HashingVectorizer
        from sklearn.naive_bayes import MultinomialNB

        self._classes = sorted(classes)
        self._vectoriser = HashingVectorizer(n_features=2**16, alternate_sign=False, norm=None)
        self._model = MultinomialNB()

    def learn(self, tweets: Tweets):
        for batch in batches(tweets):
            counts = self._vectoriser.transform(batch.texts)
            self._model.partial_fit(counts, batch.labels, classes=self._classes)

    def classify(self, texts):
        counts = map(self._vectoriser.transform, batches(texts))
        return [label for batch in counts for label in self._model.predict(batch).tolist()]


class ScikitLearn:
    """A pipeline that is fitted once, to all the data."""

    def __init__(self, *steps):
        from sklearn.pipeline import make_pipeline

        self._pipeline = make_pipeline(*steps)

    def learn(self, tweets: Tweets):
        self._pipeline.fit(tweets.texts, tweets.labels)

    def classify(self, texts):
        return self._pipeline.predict(texts).tolist()


class River:
    def __init__(self):
        from river import feature_extraction, naive_bayes

        self._bag = feature_extraction.BagOfWords().transform_one
        self._model = naive_bayes.MultinomialNB()

    def learn(self, tweets: Tweets):
        for text, label in zip(tweets.texts, tweets.labels, strict=True):
            self._model.learn_one(self._bag(text), label)

    def classify(self, texts):
        return [self._model.predict_one(self._bag(text)) for text in texts]

    def test_then_train(self, tweets: Tweets):
        predictions = []
        for bag, label in zip(map(self._bag, tweets.texts), tweets.labels, strict=True):
            predictions.append(self._model.predict_one(bag))
            self._model.learn_one(bag, label)
        return predictions


class VowpalWabbit:
    """It has to be told the classes. `options` such as "--ngram 2" join its command line."""

    def __init__(self, classes, options="", cleaning=True):
        from vowpalwabbit import Workspace

        self._classes = sorted(classes)
        self._numbers = {label: number for number, label in enumerate(self._classes, start=1)}
        self._clean = clean if cleaning else str
        self._model = Workspace(
            f"--oaa {len(self._classes)} -b 20 --loss_function logistic --quiet {options}"
        )

    def learn(self, tweets: Tweets):
        for line in self._lines(tweets):
            self._model.learn(line)

    def classify(self, texts):
        return [self._classes[self._model.predict(f"| {self._clean(text)}") - 1] for text in texts]

    def test_then_train(self, tweets: Tweets):
        """Learning an example leaves in it the prediction from before the update."""
        predictions = []
        for example in map(self._model.parse, self._lines(tweets)):
            self._model.learn(example)
            predictions.append(self._classes[example.get_multiclass_prediction() - 1])
            self._model.finish_example(example)
        return predictions

    def _lines(self, tweets: Tweets):
        pairs = zip(tweets.texts, tweets.labels, strict=True)
        return (f"{self._numbers[label]} | {self._clean(text)}" for text, label in pairs)


class FastText:
    """The defaults are its accurate set-up; `dim=10, wordNgrams=1` is its quickest."""

    def __init__(self, cleaning=True, **options):
        self._clean = clean if cleaning else str
        # On few threads its training fails with "Encountered NaN". Predicting uses one.
        self._options = {"dim": 20, "wordNgrams": 2, "epoch": 10, "lr": 0.2, "thread": 12} | options

    def learn(self, tweets: Tweets):
        import fasttext

        self._classes = {f"__label__{n}": label for n, label in enumerate(set(tweets.labels))}
        marks = {label: mark for mark, label in self._classes.items()}
        with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
            for text, label in zip(tweets.texts, tweets.labels, strict=True):
                print(marks[label], self._clean(text), file=file)
            file.flush()
            self._model = fasttext.train_supervised(file.name, verbose=0, **self._options)

    def classify(self, texts):
        marks, _ = self._model.predict(list(map(self._clean, texts)))
        return [self._classes[best] for (best,) in marks]
