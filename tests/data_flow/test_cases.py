import pytest

from tests.data_flow.programs import assert_marked, stored_programs

PROGRAMS = stored_programs()


@pytest.mark.parametrize("name", PROGRAMS)
def test_exactly_the_marked_lines_are_found(name):
    assert_marked(PROGRAMS[name])


FRAMES = stored_programs(is_empty=True)


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_review_that_adds_them_finds_the_same(name):
    assert_marked(PROGRAMS[name], before=FRAMES[name])
