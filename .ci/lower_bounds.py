"""Print pip constraints that hold each dependency in pyproject.toml at its lower bound."""

import re
import tomllib
from pathlib import Path

BOUNDED = re.compile(r"(?P<name>[\w.-]+)(\[.*\])?>=(?P<version>[\w.]+)")

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
for requirement in project["dependencies"] + project["optional-dependencies"]["cluster"]:
    bound = BOUNDED.match(requirement)
    if bound is None:
        raise SystemExit(f"Every dependency needs a lower bound, but {requirement!r} has none. Write name>=version.")
    print(f"{bound['name']}=={bound['version']}")
