"""Run every measurement, on stores that are thrown away afterwards."""

import os
import platform
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from camer_integrations.bench import output
from camer_integrations.bench.speed import bulk, latency, libraries, processes
from camer_integrations.bench.speed.corpus import Corpus
from camer_integrations.bench.speed.floor import Floor
from camer_integrations.bench.speed.sizes import Sizes
from camer_integrations.errors import needs_extra


def run(postgres: str | None, pooler: str | None, scale: float, seed: int) -> dict[str, Any]:
    sizes = Sizes().scaled(scale)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="camer-bench-")))
        multiprocess_stores = {"SQLite": str(folder / "memory.db")}
        if postgres is not None or pooler is not None:
            with needs_extra("postgres"):
                from camer_integrations.bench.speed import fleet, schema
        if postgres is not None:
            multiprocess_stores["PostgreSQL"] = stack.enter_context(schema.throwaway_schema(postgres))
        if pooler is not None:
            stack.enter_context(schema.throwaway_tables(pooler))
        floor, corpus = Floor(), Corpus(sizes.embedded, seed)
        stores = multiprocess_stores | {"Chroma": f"chroma://{folder / 'chroma'}"}
        steps: dict[str, Callable[[], object]] = {
            "stores": lambda: {
                name: latency.measure_store(url, corpus, floor, sizes, seed) for name, url in stores.items()
            },
            "scopes": lambda: latency.measure_scopes(str(folder / "scopes.db"), corpus, sizes, seed),
            "rivals": lambda: libraries.measure(folder, corpus, floor, sizes, seed),
            "workers": lambda: {
                name: processes.rounds_a_second(url, corpus, sizes, seed) for name, url in multiprocess_stores.items()
            },
            "huge user": lambda: processes.huge_user(str(folder / "huge.db"), corpus, sizes, seed),
            "many users": lambda: processes.many_users(str(folder / "users.db"), corpus, sizes),
            "bulk add": lambda: bulk.add_by_cores(folder, sizes, seed),
            "growth": lambda: bulk.growth(folder, corpus, sizes),
            "long messages": lambda: latency.measure_long_messages(str(folder / "long.db"), sizes, seed),
        }
        if pooler is not None:
            steps["fleet"] = lambda: fleet.measure(pooler, corpus, floor, sizes, seed)
        machine = (
            f"{os.cpu_count()} cores, {platform.system()} {platform.machine()}, Python {platform.python_version()}"
        )
        results: dict[str, Any] = {"seed": seed, "sizes": sizes._asdict(), "machine": machine}
        for number, (name, step) in enumerate(steps.items(), 1):
            for _ in output.track([name], f"Measuring {name} ({number} of {len(steps)})"):
                results[name] = step()
    return results
