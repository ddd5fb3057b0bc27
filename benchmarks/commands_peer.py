"""The file commands as a user of pandas and scikit-learn would write them, streamed like ours.

python -m benchmarks.commands_peer learn|classify|evaluate FILE MODEL
"""

import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.metrics import classification_report
from sklearn.naive_bayes import MultinomialNB

CLASSES = ["Extremely Negative", "Negative", "Neutral", "Positive", "Extremely Positive"]
VECTORIZER = HashingVectorizer(alternate_sign=False, norm=None, n_features=2**18)


def chunks(path):
    for rows in pd.read_csv(path, chunksize=50_000, dtype=str, keep_default_na=False):
        yield rows, VECTORIZER.transform(rows["text"])


def learn(path, model_file):
    model = MultinomialNB()
    for rows, features in chunks(path):
        model.partial_fit(features, rows["label"], classes=CLASSES)
    model_file.write_bytes(pickle.dumps(model))


def classify(path, model_file):
    model = pickle.loads(model_file.read_bytes())
    for rows, features in chunks(path):
        probabilities = model.predict_proba(features)
        answers = pd.DataFrame(probabilities, columns=model.classes_, index=rows.index)
        answers["id"] = rows["id"]
        answers["label"] = model.classes_[probabilities.argmax(axis=1)]
        answers["confidence"] = probabilities.max(axis=1)
        answers.to_json(sys.stdout, orient="records", lines=True)


def evaluate(path, model_file):
    model = pickle.loads(model_file.read_bytes())
    pairs = [
        (
            pd.Categorical(rows["label"], model.classes_).codes,
            model.predict_joint_log_proba(features).argmax(axis=1),
        )
        for rows, features in chunks(path)
    ]
    print(classification_report(*np.concatenate(pairs, axis=1)))


if __name__ == "__main__":
    job, path, model_file = sys.argv[1:]
    {"learn": learn, "classify": classify, "evaluate": evaluate}[job](path, Path(model_file))
