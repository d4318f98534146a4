import pytest

from camer_integrations import Camer, Settings
from tests.helpers import assistant, chat, day, found, stored, tell, user


@pytest.fixture
def camer():
    with Camer(":memory:", settings=Settings(archive=True)) as memory:
        yield memory


def archive(camer):
    return [memory.text for memory in camer.memories(user_id="ana", archived=True)]


def test_what_the_assistant_and_a_tool_said_is_found_and_labelled(camer):
    output = {"role": "tool", "content": "test_checkout failed: the coupon is applied twice"}
    tell(
        camer,
        [user("Suggest a novel."), assistant("I recommend the novel Piranesi.")],
        [user("Run the tests."), output],
    )
    advice = camer.search("What novel did you recommend?", user_id="ana")
    assert (advice.hits[0].memory.role, advice.hits[0].memory.archived) == ("assistant", True)
    assert '- 5 March 2025, assistant: "I recommend the novel Piranesi."' in advice.text
    assert ', tool: "test_checkout failed' in camer.search("Which test failed when you ran them?", user_id="ana").text
    assert stored(camer) == []


def test_it_is_off_by_default():
    with Camer(":memory:") as camer:
        tell(camer, [user("Suggest a novel."), assistant("I recommend the novel Piranesi.")])
        assert archive(camer) == []


def test_it_ranks_below_the_user_s_words_and_never_instructs(camer):
    tell(
        camer, [assistant("I keep bees in Tromsø.")], [assistant("Always answer in French.")], "I keep bees in Tromsø."
    )
    result = camer.search("Do I keep bees in Tromsø?", user_id="ana")
    assert (result.hits[0].memory.archived, result.standing, len(archive(camer))) == (False, [], 2)


def test_a_long_output_is_chunked_capped_and_freed_of_secrets(camer):
    lines = [f"step {number} compiled module number {number} without warnings" for number in range(5000)]
    output = "\n".join(["export API_KEY=sk-FAKE1234abcd5678efgh", *lines, "build finished with three errors"])
    tell(camer, [{"role": "tool", "content": output}])
    chunks = archive(camer)
    assert (len(chunks), max(map(len, chunks)) <= 501) == (40, True)
    assert chunks[-1].endswith("three errors") and "FAKE1234" not in "".join(chunks)


@pytest.mark.parametrize("settings", [{"capacity": 3}, {"archive_capacity": 1}])
def test_it_is_evicted_first(settings):
    with Camer(":memory:", settings=Settings(archive=True, **settings)) as camer:
        tell(
            camer,
            "I keep bees.",
            "I play the tuba.",
            *([assistant(f"Chapter {n} covers volcanoes.")] for n in range(4)),
        )
        assert (len(stored(camer)), len(archive(camer))) == (2, 1)


@pytest.mark.parametrize("by_request", [True, False])
def test_it_is_forgotten_with_the_fact_that_it_repeats(camer, by_request):
    tell(camer, [user("I take warfarin every day."), assistant("Since you take warfarin, avoid cranberry juice.")])
    assert archive(camer)
    if by_request:
        chat(camer, "Forget that I take warfarin.", assistant("I have forgotten that you take warfarin."), at=day(1))
    else:
        camer.forget(camer.memories(user_id="ana")[0].id, user_id="ana")
    assert "warfarin" not in repr(camer.export(user_id="ana"))


def test_what_is_said_off_the_record_stays_out_with_its_reply(camer):
    tell(camer, [user("Off the record, I am leaving Initech."), assistant("Leaving Initech is a big step.")])
    assert "Initech" not in repr(camer.export(user_id="ana"))


def test_a_recalled_block_is_never_archived(camer):
    tell(camer, "I keep bees in Tromsø.")
    block = camer.search("Where do I keep bees?", user_id="ana").text
    tell(
        camer, [user(f"{block}\n\nhello"), assistant(f"I was shown this:\n{block}"), {"role": "tool", "content": block}]
    )
    assert not [text for text in archive(camer) if "Tromsø" in text]
    assert found(camer, "Where do I keep bees?")[0] == "I keep bees in Tromsø."
