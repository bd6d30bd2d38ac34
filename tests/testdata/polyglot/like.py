import math
import time
from collections.abc import Sequence
from pathlib import Path


def log_like(x: Sequence[float]) -> float:
    with Path("python").open("a") as record:
        print(file=record)
    if Path("slow").exists():
        time.sleep(0.2)
    return -(x[0] ** 2 + x[1] ** 2) / 2 - math.log(2 * math.pi)
