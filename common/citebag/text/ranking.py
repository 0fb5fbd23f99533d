"""The one passage ranker: BM25 over passages, helped by their surroundings and by the engine's order."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from math import log

from citebag.text.passages import Span, split, without_link_targets
from citebag.text.terms import query_terms, terms_by_word, words

SATURATION = 0.6  # BM25's k1
LENGTH_PENALTY = 0.5  # BM25's b
RELATED_WORD = 0.3  # what a compound or another form of a term counts for
ROOT_LETTERS = 5
PHRASE = 0.3  # for two terms that follow each other as they do in the query
IN_HEADING = 0.5  # for a term that a passage lacks but a heading above it has
IN_NEIGHBOUR = 0.3  # the same for a neighbour in its section
NEIGHBOUR = 0.15  # of the better neighbour's score
EARLY = 0.4  # a text says its main things first; this bonus is halved ten passages in

# Shares of the best score. Short queries are often answered by an opening that repeats few of their words.
OPENING = 0.15
TOP_OPENING = 0.6
ENGINE_RANK = 0.3

DUPLICATE_SHARE = 0.85  # of a passage's word triples


@dataclass(frozen=True)
class Passage:
    source: int
    start: int
    end: int
    score: float
    heading: str
    opens_section: bool = False


def rank(query: str, texts: Sequence[str], *, engine_order: bool = False) -> list[Passage]:
    """Every passage, best first. Among equals, the openings of all texts come first.

    A passage scores 0 unless it, its heading or a neighbour matches, or it opens a text that counts.
    With `engine_order`, earlier texts count for more, and what repeats another text is left out.
    """
    places = [(source, *place) for source, text in enumerate(texts) for place in enumerate(split(text))]
    bodies = [words(without_link_targets(texts[source][span.start : span.end])) for source, _, span in places]
    scores = _scores_in_context(query, places, bodies)
    if best := max(scores, default=0):
        matching = {source for (source, _, _), score in zip(places, scores, strict=True) if score}
        for index, (source, position, _) in enumerate(places):
            score = scores[index] / best * (1 + EARLY / (1 + position / 10))
            if position == 0 and engine_order and source == 0:
                score += TOP_OPENING
            elif position == 0 and source in matching:
                score += OPENING
            if engine_order:
                score *= 1 - ENGINE_RANK * source / (source + 2)
            scores[index] = max(round(score, 3), 0.001) if score else 0.0
    order = sorted(range(len(places)), key=lambda index: (-scores[index], places[index][1]))
    if engine_order and len(texts) > 1:
        order = list(_without_repeats(order, [source for source, _, _ in places], bodies))
    return [
        Passage(source, span.start, span.end, scores[index], span.heading, span.opens_section)
        for index in order
        for source, _, span in [places[index]]
    ]


def best_match(query: str, texts: Sequence[str]) -> int:
    """The index of the text that has most of the query's terms; the first among equals."""
    bodies = [words(without_link_targets(text)) for text in texts]
    gains = _gains(query, bodies)
    return max(range(len(texts)), key=lambda index: len(gains[index]))


def _matches(query: str, vocabulary: set[str]) -> dict[str, dict[int, float]]:
    """For each word that matches: which of the query's terms, by number, and how fully."""
    wanted = {term: number for number, term in enumerate(query_terms(query))}
    matches: dict[str, dict[int, float]] = defaultdict(dict)
    for term, number in wanted.items():
        if len(term) >= ROOT_LETTERS - 1 and term.isalpha():
            root = term[: max(ROOT_LETTERS, len(term) - 2)]
            for word in [word for word in vocabulary if root in word]:
                if len(root) >= ROOT_LETTERS or word.startswith(root):
                    matches[word][number] = RELATED_WORD
    # Stemming is the slow step. It keeps the first letters of a plain word, so most words can skip it.
    beginnings = {term[:2] for term in wanted}
    likely = (
        word
        for word in vocabulary
        if word[:2] in beginnings or (len(word) > 3 and not (word.isascii() and word.isalpha()))
    )
    for word, found in terms_by_word(likely).items():
        for term in found:
            if term in wanted:
                matches[word][wanted[term]] = 1
    return dict(matches)


def _gains(query: str, bodies: list[list[str]]) -> list[dict[int, float]]:
    """What each of the query's terms adds to each passage's BM25 score."""
    matches = _matches(query, set(chain.from_iterable(bodies)))
    counts: list[dict[int, float]] = []
    phrases: list[set[int]] = []
    for body in bodies:
        count: dict[int, float] = defaultdict(float)
        hits = [(place, matches[word]) for place, word in enumerate(body) if word in matches]
        for _, hit in hits:
            for number, share in hit.items():
                count[number] += share
        counts.append(count)
        phrases.append(
            {
                term
                for (place, hit), (next_place, next_hit) in pairwise(hits)
                for number in hit
                if number + 1 in next_hit and next_place - place <= 3
                for term in (number, number + 1)
            }
        )
    spread: dict[int, float] = defaultdict(float)
    for count in counts:
        for number, times in count.items():
            spread[number] += min(times, 1)
    rarity = {number: log(1 + (len(bodies) + 1) / passages) for number, passages in spread.items()}
    usual_length = sum(map(len, bodies)) / max(len(bodies), 1) or 1
    gains = []
    for body, count, phrase in zip(bodies, counts, phrases, strict=True):
        half = SATURATION * (1 - LENGTH_PENALTY + LENGTH_PENALTY * len(body) / usual_length)
        gains.append(
            {
                number: rarity[number] * times / (times + half) * (1 + PHRASE * (number in phrase))
                for number, times in count.items()
            }
        )
    return gains


def _scores_in_context(
    query: str, places: list[tuple[int, int, Span]], bodies: list[list[str]]
) -> list[float]:
    headings = {heading: words(heading) for heading in {span.heading for _, _, span in places} if heading}
    gains = _gains(query, [*bodies, *headings.values()])
    heading_gains = dict(zip(headings, gains[len(bodies) :], strict=True))
    totals = [sum(gain.values()) for gain in gains]
    sections = [(source, span.heading) for source, _, span in places]
    scores = []
    for index, (_, heading) in enumerate(sections):
        near = [i for i in (index - 1, index + 1) if 0 <= i < len(places) and sections[i] == sections[index]]
        merged = dict(gains[index])
        for share, around in [
            (IN_HEADING, heading_gains.get(heading, {})),
            *((IN_NEIGHBOUR, gains[i]) for i in near),
        ]:
            for number, gain in around.items():
                merged[number] = max(merged.get(number, 0), share * gain)
        scores.append(float(sum(merged.values())) + NEIGHBOUR * max((totals[i] for i in near), default=0))
    return scores


def _without_repeats(order: list[int], sources: list[int], bodies: list[list[str]]) -> Iterator[int]:
    """Leave out what a better passage of another text has said. One that differs in a figure is news."""
    said_by: dict[tuple[str, ...], int] = {}
    for index in order:
        body, source = bodies[index], sources[index]
        triples: set[tuple[str, ...]] = set(zip(body, body[1:], body[2:], strict=False)) or {tuple(body)}
        new = triples - {triple for triple in said_by.keys() & triples if said_by[triple] != source}
        if len(new) > (1 - DUPLICATE_SHARE) * len(triples) or any(map(str.isdigit, "".join(chain(*new)))):
            said_by.update(dict.fromkeys(new, source))
            yield index
