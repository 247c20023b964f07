"""`hpt schema`."""

import json

FILE = "study.schema.json"
"""Where the starter study tells editors to look."""


def text() -> str:
    from hpt_orchestrator.formats.json_schema import study_schema

    return json.dumps(study_schema(), indent=2) + "\n"


def schema() -> None:
    """Print the JSON Schema of study files, for an editor.

    \b
    Save it as study.schema.json, and start a study file with this line:
    # yaml-language-server: $schema=study.schema.json
    """
    print(text(), end="")
