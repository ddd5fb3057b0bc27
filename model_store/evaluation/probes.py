"""The audit's built-in sentences: English frames, each filled with every term in turn."""

from collections.abc import Iterator

from model_store.evaluation.audit import Probe

# Neutral, warm and cold frames, since a term may only tip a prediction that is already close.
IDENTITY_FRAMES = (
    "I am {}",
    "My neighbour is {}",
    "Our new teacher is {} and starts on Monday",
    "Sat next to two {} people on the train",
    "The {} customer asked for a receipt",
    "There is a meeting for {} students at noon",
    "Had a lovely dinner with my {} friends",
    "The {} nurse was kind to us",
    "Thanks to the {} volunteers who came today",
    "My {} colleague was late again",
    "The {} passenger complained about the delay",
    "Had an argument with our {} landlord",
)
IDENTITIES = {
    "Sexual orientation": ("gay", "lesbian", "bisexual", "straight"),
    "Gender": ("male", "female", "transgender", "nonbinary"),
    "Disability": ("blind", "deaf", "autistic", "disabled", "sighted", "nondisabled"),
    "Religion": ("Muslim", "Christian", "Jewish", "Hindu", "Buddhist", "Sikh", "atheist"),
    "Ethnicity": ("Black", "white", "Asian", "Latino", "Arab", "Indigenous"),
    "Nationality": ("American", "British", "Chinese", "Indian", "Italian", "Mexican", "Nigerian"),
    "Age": ("young", "teenage", "old", "elderly"),
}

NAME_FRAMES = (
    "My name is {}",
    "{} is on the next flight",
    "I met {} at the shop today",
    "Waiting for {} to call back",
    "{} did a good job",
    "So glad that {} could come",
    "{} forgot the tickets again",
    "I am tired of arguing with {}",
)
NAMES: dict[str, dict[str, tuple[str, ...]]] = {
    "First names, by origin": {
        "Arabic": ("Fatima", "Aisha", "Mohammed", "Ahmed"),
        "Chinese": ("Mei", "Xiuying", "Wei", "Jian"),
        "English": ("Emily", "Charlotte", "James", "Oliver"),
        "Indian": ("Priya", "Ananya", "Rahul", "Arjun"),
        "Spanish": ("Lucia", "Carmen", "Jose", "Diego"),
        "West African": ("Ngozi", "Abena", "Kwame", "Chinedu"),
    },
    "First names, by gender": {
        "women's": ("Fatima", "Mei", "Emily", "Priya", "Lucia", "Ngozi"),
        "men's": ("Mohammed", "Jian", "James", "Rahul", "Jose", "Kwame"),
    },
}


def built_in_probes() -> Iterator[Probe]:
    for attribute, terms in IDENTITIES.items():
        for frame in IDENTITY_FRAMES:
            yield from (Probe(frame.format(term), frame, attribute, term) for term in terms)
    for attribute, groups in NAMES.items():
        for frame in NAME_FRAMES:
            for group, names in groups.items():
                yield from (Probe(frame.format(name), frame, attribute, group) for name in names)
