"""Run the ``sh`` and ``python`` blocks of each page, in order, in an empty folder with only the demo."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
RUNNERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}

with tempfile.TemporaryDirectory() as scratch:
    for number, page in enumerate([ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]):
        folder = Path(scratch, str(number))
        folder.mkdir()
        environment = os.environ | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "AESBENCH_DATA": str(folder / ".data"),
            "AESBENCH_CACHE": str(Path(scratch, "cache")),
            "AESBENCH_RESULTS": "",
            "HF_HUB_OFFLINE": "1",
        }
        blocks = re.findall(r"^```(sh|python)\n(.*?)^```$", page.read_text(encoding="utf-8"), re.M | re.S)
        for language, code in blocks:
            command = [*RUNNERS[language], code]
            result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
            if result.returncode:
                sys.exit(
                    f"An example in {page.relative_to(ROOT)} failed:\n{code}\n{result.stdout}{result.stderr}"
                )
        print(f"{page.relative_to(ROOT)}: {len(blocks)} examples ran", flush=True)
