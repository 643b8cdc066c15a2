"""Run SonarFuse and its peers on the same inputs, check the answers, and print the ratios."""

import argparse
import os
import platform
import tempfile
from importlib import import_module

from sonarfuse._base.cores import set_up_process

PARTS = {  # by folder
    "fusion": ["labels", "opinions", "truth"],
    "commands": ["starting", "compiling", "commands", "images", "reports", "scaling"],
    "survey": ["job", "adding", "lines", "mosaic", "calibration", "overlap", "contacts", "align"],
    "window": ["window", "hundred_lines", "killed", "suggest"],
    "learning": ["suggest_survey"],
}
FOLDER_OF = {part: folder for folder, parts in PARTS.items() for part in parts}

parser = argparse.ArgumentParser(
    "python -m benchmarks",
    description=__doc__,
    epilog="parts, by subject:\n" + "\n".join(f"  {x:10}{' '.join(PARTS[x])}" for x in PARTS),
    formatter_class=argparse.RawDescriptionHelpFormatter,
)
parser.add_argument("parts", nargs="*", metavar="PART", help="by default all")
parts = parser.parse_args().parts or list(FOLDER_OF)
if unknown := set(parts) - set(FOLDER_OF):
    parser.error(f"there is no part {min(unknown)}")
print(f"{platform.system()}, {os.cpu_count()} cores, Python {platform.python_version()}")
set_up_process()  # as the commands do
for part in parts:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SONARFUSE_CACHE"] = scratch
        module = import_module(f"benchmarks.{FOLDER_OF[part]}.{part}")
        print(f"\n## {module.__doc__.splitlines()[0]}", flush=True)
        module.run()
