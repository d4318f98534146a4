import subprocess
import sys

import pytest

WITHOUT = "import sys; sys.modules.update(dict.fromkeys({!r}))\n"
CORE_ONLY = """
from camer_integrations import Camer
from camer_integrations.langchain import CamerRetriever, memory_tools

with Camer(":memory:") as camer:
    memory_tools(camer)[1].invoke({"text": "I live in Ghent."}, {"configurable": {"user_id": "ana"}})
    print(CamerRetriever(camer=camer, user_id="ana").invoke("Where do I live?")[0].page_content)
from camer_integrations.langchain import CamerMiddleware
"""


@pytest.mark.parametrize(
    ("missing", "printed"), [(["langchain", "langgraph"], "I live in Ghent.\n"), (["langchain_core"], "")]
)
def test_each_part_needs_only_its_own_packages_and_names_the_extra(missing, printed):
    done = subprocess.run([sys.executable, "-c", WITHOUT.format(missing) + CORE_ONLY], capture_output=True, text=True)
    assert done.stdout == printed
    assert "MissingExtraError" in done.stderr and "pip install '.[langchain]'" in done.stderr
