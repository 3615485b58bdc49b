"""Print the requirements of the named extras, so that they install without a rebuild.

The name `oldest` stands for the oldest numpy and pandas that the package declares,
`package` for all that it needs to run, and `build` for all that it needs to build.
"""

import sys
import tomllib
from pathlib import Path

settings = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())
project = settings["project"]
pinned = [each for each in project["dependencies"] if each.startswith(("numpy", "pandas"))]
groups = project["optional-dependencies"] | {
    "oldest": [each.replace(">=", "==") for each in pinned],
    "build": settings["build-system"]["requires"],
    "package": project["dependencies"],
}
for name in sys.argv[1:]:
    print(*groups[name], sep="\n")
