"""How often each lint rule fires on BFCL's tools, with a sample of the findings to read.

    python -m benchmarks.lint.bfcl BFCL_FOLDER [--sample 8]

Each question's tools are linted together, as the model is offered them. Dots in names and BFCL's own type names are
converted first, as `toolbind eval` does.
"""

import argparse
import json
import random
import time
from collections import defaultdict
from pathlib import Path

from toolbind.quality import lint, load_cases
from toolbind.quality.linting.silencing import RULES


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sample", type=int, default=0, help="findings to print for each rule")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    tools, flagged = {}, defaultdict(dict)
    for path in sorted(options.folder.glob("BFCL_v4_*.json")):
        for case in load_cases(path):
            keys = {tool["name"]: json.dumps(tool) for tool in case.tools}
            tools.update((keys[tool["name"]], tool) for tool in case.tools)
            for finding in lint(case.tools):
                flagged[finding.rule].setdefault(keys[finding.tool], finding)

    clean = len(tools.keys() - {key for found in flagged.values() for key in found})
    print(f"{len(tools)} different tools, {clean} ({clean / len(tools):.1%}) with no finding")
    for rule in RULES:
        print(f"{rule:<26}{len(flagged[rule]):>4} {len(flagged[rule]) / len(tools):>6.1%}")
        for key in random.Random(options.seed).sample(sorted(flagged[rule]), min(options.sample, len(flagged[rule]))):
            tool, message = tools[key], flagged[rule][key].message
            parameter = tool["parameters"]["properties"].get(message.split()[0], {}).get("description", "")
            print(f"    {tool['name']}: {tool['description']}\n        {message} {parameter}")

    started = time.process_time()
    lint(list(tools.values())[:100])
    print(f"100 tools: {(time.process_time() - started) * 1000:.0f} ms of CPU")


if __name__ == "__main__":
    main()
