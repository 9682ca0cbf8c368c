"""Generate a synthetic pool in which each supervisor has distinct words, keywords and references."""

import random

from ml_core.domain.records import Submission, Work
from ml_core.experiments.methods import load_scorer
from ml_core.services.search import suggest_reviewers

TOPIC_WORDS_BY_SUPERVISOR = {
    "Ada Roth": "graph colouring vertex clique matching planar",
    "Ben Falk": "bridge steel weld fatigue girder crack",
    "Cem Acar": "protein enzyme folding ligand kinase peptide",
    "Dora Lind": "laser photon cavity pulse optics beam",
    "Eva Moser": "river flood sediment dam rainfall basin",
    "Finn Auer": "market price auction bidder tax wage",
    "Gita Rao": "robot gripper motion sensor actuator arm",
    "Hugo Wolf": "violin opera sonata choir melody rhythm",
}
COMMON_WORDS = ["model", "method", "result", "data", "analysis", "approach", "design", "test"]
VOCABULARY = [*" ".join(TOPIC_WORDS_BY_SUPERVISOR.values()).split(), *COMMON_WORDS]
BRIDGE_SUBMISSION = Submission(abstract="Fatigue crack in a steel bridge. Weld and girder test.")


def generate_works(count):
    rng, supervisors, works = random.Random(0), list(TOPIC_WORDS_BY_SUPERVISOR), []
    for work_index in range(count):
        topic_index = work_index % len(supervisors)
        topic_words = TOPIC_WORDS_BY_SUPERVISOR[supervisors[topic_index]].split()

        def generate_sentence(topic_words=topic_words):
            return " ".join(
                [*rng.sample(topic_words, 2), rng.choice(COMMON_WORDS), rng.choice(VOCABULARY)]
            ).capitalize()

        earlier_indices = range(topic_index, work_index, len(supervisors))
        works.append(
            Work(
                id=f"w{work_index}",
                doi=f"10.1000/w{work_index}",
                title=f"{generate_sentence()} {work_index}",
                abstract=" ".join(f"{generate_sentence()}." for _ in range(rng.randint(1, 3))),
                year=2010 + 10 * work_index // count,
                authors=(f"Student {work_index}",),
                supervisors=(supervisors[topic_index],),
                committee=(supervisors[topic_index ^ 1],),
                department=f"Department {topic_index // 4}",
                keywords=(topic_words[0],),
                references=tuple(
                    f"10.1000/w{cited_index}"
                    for cited_index in rng.sample(earlier_indices, min(3, len(earlier_indices)))
                ),
                citation_count=rng.randrange(30),
            )
        )
    return works


def get_top_reviewer_name(workspace, method_name, submission=BRIDGE_SUBMISSION):
    return (
        suggest_reviewers(workspace, submission, max_results=1, scorer=load_scorer(workspace, method_name))
        .suggestions[0]
        .reviewer.person.name
    )
