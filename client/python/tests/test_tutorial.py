import re
import sys
from pathlib import Path

import numpy as np
from support import ROOT, check_evidence, execute

import nestling

NUMBER = r"-?\d[\d,]*(?:\.\d+)?(?:e-\d+)?"


def exact(x, y, sigma, widths):
    """The evidence of a polynomial, whose flat priors hold all of the posterior."""
    design = np.vander(x, len(widths), increasing=True) / sigma
    chi2 = np.linalg.lstsq(design, y / sigma, rcond=None)[1][0]
    return -chi2 / 2 - np.linalg.slogdet(design.T @ design / (2 * np.pi))[1] / 2 - np.log(widths).sum()


def test_the_tutorial(binary):
    """Follows it from the end of its installation, which the test of the wheel covers."""
    steps = (ROOT / "docs/tutorial.md").read_text().split("## Fit a line")[1]
    commands = f'python() {{ "{sys.executable}" "$@"; }}; nestling() {{ "{binary}" "$@"; }}\n'
    script, printed, shown = "", "", ""
    for language, block in re.findall(r"```(\w+)\n(.*?)```", steps, re.DOTALL):
        if language == "python":
            Path("fit.py").write_text(script := script + block)
        elif language == "sh":
            printed = execute("sh", "-ec", commands + block)
        else:
            assert "".join(re.sub(NUMBER, "#", block).split()) in "".join(re.sub(NUMBER, "#", printed).split())
            shown += block
    assert all(Path(name).read_bytes().startswith(b"\x89PNG") for name in ("line.png", "both.png"))

    data = {}
    exec(script.split("def ")[0], data)
    for name, widths in {"line": [10, 10], "curve": [10, 10, 2]}.items():
        result, truth = nestling.load(name), exact(data["x"], data["y"], data["sigma"], widths)
        check_evidence(result.log_evidence, result.log_evidence_error, truth)
        check_evidence(*map(float, re.search(rf"{name} +(\S+) ± (\S+)", shown).groups()), truth)
