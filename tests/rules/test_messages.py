import pytest
from msgspec.structs import replace

from redline.findings import Evidence, Hit, Message, Note
from redline.rules.messages import evidence_of, message_of, text_of
from redline.rules.rule import Rule

RULE = Rule(
    id="r",
    path="r.md",
    description="The description",
    check="c",
    messages={"lost": "`$FIELD` is lost in $PLACE.", "here": "read here", "method": "the method `$NAME`"},
)


def hit(message=None, **fields):
    return Hit(path="a.py", line=1, message=message or Message(), **fields)


def test_a_value_stays_text():
    message = Message.of("lost", field="$PLACE \\1 {0} %s", place=3)
    assert text_of(RULE, message) == "`$PLACE \\1 {0} %s` is lost in 3."


def test_a_value_may_be_a_message_or_a_list():
    assert text_of(RULE, Message.of("lost", field="a", place=Message.of("method", name="$FIELD"))) == (
        "`a` is lost in the method `$FIELD`."
    )
    assert text_of(RULE, Message.shared("${x} of $ALL", all=("a", "b"))) == "${x} of `a`, `b`"


def test_a_hit_that_names_no_message_says_the_message_or_the_description():
    assert message_of(RULE, hit()) == "The description"
    assert message_of(replace(RULE, message="No $X."), hit(Message.of(x="y"))) == "No y."


def test_a_teams_message_stands_for_the_built_in_ones_but_not_for_notes():
    rule = replace(RULE, messages={}, builtin_messages=RULE.messages, message="Keep $FIELD.")
    found = hit(Message.of("lost", field="a"), evidence=(Note("b.py", 2, Message.of("here")),))
    assert message_of(rule, found) == "Keep a."
    assert evidence_of(rule, found) == (Evidence("b.py", 2, "read here"),)


def test_a_message_that_the_rule_lacks_is_a_fault_of_the_check():
    with pytest.raises(LookupError, match="has no message `gone`"):
        text_of(RULE, Message.of("gone"))
