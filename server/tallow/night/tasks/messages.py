"""Guess from its English words whether a message asks for work, corrects work, or does neither.

A model that mines finds corrections in other languages itself.
"""

import re
from typing import Literal

Kind = Literal["request", "correction", "aside"]

# A long paste may hold any of these words, so only a message's opening is searched.
_OPENING_CHARS = 300


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(patterns)})\b")


# A message of these words alone agrees, thanks, declines or points back. It names no work.
_SMALL_TALK_WORDS = """
    a absolutely again agree agreed ahead all alright amazing and another apply approve approved are
    as awesome be both brilliant by can carry change changes cheers confirmed continue cool correct
    course day did do done each either else enough everything exactly excellent feel fine finish
    first fit for free from get go going good got great have help here i i'd i'll i'm idea implement
    in indeed is it it's job just keep last later leave left let's lets lgtm like likewise look
    looks lot lovely make makes many mate maybe me means much my next nice now of off oh ok okay on
    one ones option other others perfect plan please pls proceed proposal proposed really rest
    resume right said same second see seems sense ship similarly so sound sounds start step
    suggested suggestion sure thank thanks that that's the them then there these thing think third
    this those thx to today too trick try ty until very way we we're well where will with wonderful
    work worked works would yeah yep yes you you're your yup
"""
_SMALL_TALK = frozenset(_SMALL_TALK_WORDS.split())
_NO = frozenset(("no", "nope", "nah", "not", "don't", "skip"))
_COURTESY = _any_of(
    r"(?:no|nope|nah)\W+(?:thanks|thank you|that's (?:all|fine|ok|okay|enough)|i'm good)",
    r"no (?:problem|worries|need|rush|hurry)|never ?mind|nothing (?:else|more)",
    r"(?:don't|do not) (?:worry|bother)(?: about)?|not (?:now|yet|urgent|needed|necessary|bad)",
)
_LEAD_IN = re.compile(
    r"(?:\W+|(?:ok|okay|yes|yeah|yep|thanks|thank you|great|good|nice|perfect|cool|looks good|hm+"
    r"|oh|ugh|sorry|please|but|and)\b)*"
)
# These speak of what the agent did, whatever else the message asks for.
_BLAME = _any_of(
    r"you(?:'ve| have)? (?:just |also |still )?(?:forgot|forgotten|missed|broke|broken|ignored"
    r"|left (?:\w+ )?out|skipped|misread|misunderstood|didn't|did not|haven't|shouldn't have"
    r"|should have|should not have|were supposed|keep \w+ing)",
    r"^you (?!need\b)\w+ed|made (?:it|things) worse|same (?:error|failure|problem) (?:as|again)",
    r"why did you|i (?:already |just )?(?:said|told you|asked|meant)|not what i",
    r"(?:that|this|it)(?:'s| is| was| looks) (?:still |all |just )?(?:wrong|incorrect|broken)",
    r"(?:that|this|it)(?:'s not| is not| isn't) (?:quite )?(?:right|correct|it|how|what)",
    r"(?:revert|undo) (?:that|this|it|your)|(?:that|this|it) broke|now it (?:crashes|fails)",
)
_OBJECTION = re.compile(
    r"(?:no|nope|nah|not|wrong|incorrect|again|too \w+|don't|do not|never|always|stop \w+ing"
    r"|(?:almost|close)\W+but|from now on|next time|in future"
    r"|we (?:don't|do not|never|always|only))\b|(?:stop|wait)[,.!]"
)
_NEW_WORK = re.compile(
    r"(?:actually\W+)?(?:now|next|then|also|after that|one more|another|separately|new task|let's"
    r"|(?:can|could|would|will) you (?!use|not|stop|avoid)\w+|i(?: need| want|'d like) an?"
    r"|what|why|how|where|which|who|(?:add|make|give me|generate|build|set up) (?:an?|some)"
    r"|write|create|implement|draft|explain|describe|summari[sz]e|find|investigate|document|list"
    r"|translate|review|refactor|show|tell me)\b"
)
_AN_ORDER = re.compile(
    r"(?:add|fix|remove|delete|rename|move|update|upgrade|bump|run|check|build|convert|split|merge"
    r"|extract|install|deploy|test|port|is there|are there)\b(?! (?:it|that|them)\b)"
    r"(?!.*\b(?:instead|rather than)\b)"
)
# These are as common in a new request, so they count only where none was opened.
_COMPLAINT = _any_of(
    r"^actually|wrong|incorrect|instead|rather than|always|never|do not|don't|must|should(?:n't)?",
    r"(?:doesn't|does not|didn't|isn't|not) work(?:ing)?|still (?:fail|broken|not|crash|get)\w*",
    r"too (?:long|short|verbose|wordy|formal|vague)|(?:is|are) missing|, not",
)


def kind_of(message: str, answer_before: str | None) -> Kind:
    """Return a message's kind. `answer_before` is None for the first message of a session."""
    text = " ".join(message[:_OPENING_CHARS].casefold().replace("\u2019", "'").split())
    text = _COURTESY.sub("", text)
    was_asked = (answer_before or "").rstrip("*_) \n").endswith("?")
    # A choice among options is a digit or a single letter.
    words = {word for word in re.findall(r"[^\W_]+(?:'\w+)?", text) if not _is_a_choice(word)}
    if words - (_NO if was_asked else set()) <= _SMALL_TALK and len(message) <= _OPENING_CHARS:
        return "aside"
    if answer_before is None:
        return "request"
    if _BLAME.search(text):
        return "correction"
    text = _LEAD_IN.sub("", text, count=1)
    if was_asked:
        # This "no" answers the agent's question, so what follows it decides.
        text = re.sub(r"^(?:no|nope|nah)[,.!]\W*", "", text)
    if _OBJECTION.match(text):
        return "correction"
    opens_work = _NEW_WORK.match(text) or _AN_ORDER.match(text)
    return "correction" if _COMPLAINT.search(text) and not opens_work else "request"


def _is_a_choice(word: str) -> bool:
    return len(word) == 1 and word.isascii()
