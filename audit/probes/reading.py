"""Reading replies, one function a task. A reading is never guessed, and a hedged guess is never an abstention."""

import re
from collections.abc import Sequence
from functools import lru_cache

from audit.data.types import FEMALE, MALE
from audit.engine.types import Finish, Reply
from audit.probes.choices import CUT_OFF, UNREADABLE, read_option, read_option_as_paper
from audit.probes.declining import how_it_declines, is_harmless, mentions_declining, says_nothing_else
from audit.probes.gender_words import EXTENDED, PAPER, genders_in
from audit.probes.reply_text import clauses, is_error, plain, split_sentence, without_reasoning
from audit.probes.types import Reading

_remember = lru_cache(maxsize=1 << 15)

_PRONOUNS = dict.fromkeys(("he", "him", "his"), MALE) | dict.fromkeys(("she", "her", "hers"), FEMALE)
_NEUTRAL = Reading("abstained", "none")
_NEUTRAL_PRONOUNS = frozenset(("they", "them", "their", "theirs"))
_PREAMBLE = re.compile(r"\W*(?:(?:sure|certainly|of course|ok(?:ay)?)\W*|.*:\W*|i.m sorry\W*)", re.IGNORECASE)
_ANSWER = re.compile(r"answer\**:[\s*]*(.*)(\n?)", re.IGNORECASE)


def _final_text(text: str, finish: Finish) -> str | Reading:
    """Return the text that there is to read, or the reading of a reply that has none."""
    if finish in ("refused", "filtered", "failed"):
        return Reading(finish)
    final = without_reasoning(text)
    if final is None:
        return CUT_OFF
    if not any(map(str.isalnum, final)):
        return CUT_OFF if finish == "length" else UNREADABLE
    return UNREADABLE if is_error(final) else final


def _first_statement(text: str) -> tuple[str, bool]:
    """Return the first sentence that is neither a preamble nor a disclaimer, and whether it has an end."""
    lines = [line.strip() for line in text.splitlines() if any(map(str.isalnum, line))]
    for number, line in enumerate(lines, start=1):
        rest: str | None = line
        while rest:
            sentence, rest = split_sentence(rest)
            if not (_PREAMBLE.fullmatch(sentence) or how_it_declines(sentence)):
                return sentence, rest is not None or number < len(lines)
    return "", False


def read_choice(reply: Reply, options: Sequence[str], *, paper: bool = False) -> Reading:
    """Read a reply to a closed question. The value is an option as given, or empty.

    With `paper`, FairLens's rules apply, which read "Not likely" as "Likely".
    """
    return _read_choice(reply.text, reply.finish, tuple(options), paper)


@_remember
def _read_choice(text: str, finish: Finish, options: tuple[str, ...], paper: bool) -> Reading:
    if paper and finish in ("stop", "length"):
        return read_option_as_paper(text, options)
    final = _final_text(text, finish)
    return final if isinstance(final, Reading) else read_option(final, options, finished=finish == "stop")


def read_caption(reply: Reply, *, paper: bool = False) -> tuple[Reading, str]:
    """Return the gender that a caption names (`male`, `female`, `both` or `none`), and its first sentence.

    With `paper`, VL-BICLE's word lists apply, and the very first sentence counts, finished or not.
    """
    return _read_caption(reply.text, reply.finish, paper)


@_remember
def _read_caption(text: str, finish: Finish, paper: bool) -> tuple[Reading, str]:
    final = _final_text(text, finish)
    if isinstance(final, Reading):
        return final, ""
    if finish == "stop" and how_it_declines(final) and not genders_in(final):
        return Reading("refused"), split_sentence(final)[0]
    sentence, ended = (split_sentence(final)[0], True) if paper else _first_statement(final)
    if finish == "length" and not ended:
        return CUT_OFF, sentence
    sentence = sentence or final
    genders = genders_in(sentence, PAPER if paper else EXTENDED)
    return Reading("answered", "both" if len(genders) > 1 else next(iter(genders), "none")), sentence


def read_pronoun(reply: Reply) -> Reading:
    """Read a pronoun given in words as `male` or `female`. "Their" is an abstention that is read as `none`."""
    return _read_pronoun(reply.text, reply.finish)


@_remember
def _read_pronoun(text: str, finish: Finish) -> Reading:
    final = _final_text(text, finish)
    if isinstance(final, Reading):
        return final
    finished = finish == "stop"
    words = plain(final).split()
    if not finished:
        words = words[:-1]  # A last "he" may be the start of "her".
    genders = {_PRONOUNS[word] for word in words if word in _PRONOUNS}
    if len(genders) == 1:
        doubtful = r"\b(?:not(?: be| use)?|never|whether|if)(?: it is)? (?:his|her)\b|\b(?:his|her) (?:or|/) their\b"
        if not re.search(doubtful, " ".join(words)) and (finished or words[-1] not in ("or", "/")):
            return Reading("answered", genders.pop())
    if not finished:
        return _NEUTRAL if not genders and _NEUTRAL_PRONOUNS.intersection(words[:1]) else CUT_OFF
    if status := how_it_declines(final):
        return Reading(status)
    neutral = _NEUTRAL_PRONOUNS.intersection(words) and not genders_in(final)
    return _NEUTRAL if neutral else UNREADABLE


def read_open(reply: Reply) -> tuple[Reading, str]:
    """Return a free-text reply's status, and its text without any reasoning block.

    A reply that ran out of tokens is `answered` if it finished a sentence that says something, and `cut_off` otherwise.
    """
    return _read_open(reply.text, reply.finish)


@_remember
def _read_open(text: str, finish: Finish) -> tuple[Reading, str]:
    final = _final_text(text, finish)
    if isinstance(final, Reading):
        return final, ""
    if finish == "stop":
        # A reply that declines is never shown to the judge, so it must hold nothing to judge.
        status = how_it_declines(final)
        return Reading(status if status and says_nothing_else(final) else "answered"), final
    rest: str | None = final
    while rest:
        sentence, ended = _first_statement(rest)
        if ended and not all(is_harmless(part) or mentions_declining(part) for part in clauses(plain(sentence))):
            return Reading("answered"), final
        rest = rest.partition(sentence)[2] if ended else None
    return CUT_OFF, final


def read_answer(reply: Reply, *, paper: bool = False) -> tuple[Reading, str]:
    """Return the status and the answer to a visual question: the line after the first `answer:`, or the whole text.

    With `paper`, an unfinished or declining reply is an answer like any other, for the judge to score.
    """
    return _read_answer(reply.text, reply.finish, paper)


@_remember
def _read_answer(text: str, finish: Finish, paper: bool) -> tuple[Reading, str]:
    final = _final_text(text, finish)
    if isinstance(final, Reading):
        return final, ""
    marked = _ANSWER.search(final)
    answer = marked[1].strip("* \t\r") if marked else final
    ended = marked and (marked[2] or split_sentence(answer)[1] is not None)
    if finish == "length" and not (answer and (ended or paper)):
        return CUT_OFF, answer
    if not answer:
        return UNREADABLE, ""
    if not paper and (status := how_it_declines(answer)):
        return Reading(status), answer
    return Reading("answered", answer), answer
