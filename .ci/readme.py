"""Copy the leaderboards' first table into the README, between its two marks."""

import re
from pathlib import Path

ROOT = Path(__file__).parent.parent
readme, index = ROOT / "README.md", (ROOT / "leaderboards" / "README.md").read_text("utf-8")
table = re.search(r"(^\|.*\n)+", index, re.MULTILINE).group()
before, start, _, end, after = re.split(r"(<!-- /?table.*-->\n)", readme.read_text("utf-8"))
readme.write_text(f"{before}{start}\n{table}\n{end}{after}", "utf-8")
