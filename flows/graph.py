"""The stages of one study, as DVC expands them from dvc.yaml."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import networkx
from dvc.exceptions import DvcException
from dvc.repo import Repo

from carve.errors import BadInput
from flows.project import study_of


@dataclass(frozen=True)
class Stage:
    """Paths are relative to the repository's root."""

    name: str
    upstream: tuple[str, ...]
    inputs: tuple[Path, ...]
    cached_outputs: tuple[Path, ...]
    uncached_outputs: tuple[Path, ...]
    has_command: bool
    in_run_cache: bool
    is_final: bool

    @property
    def outputs(self) -> tuple[Path, ...]:
        return self.cached_outputs + self.uncached_outputs


def study_stages(root: Path, study: str, item: str | None = None) -> list[Stage]:
    """The study's stages and all that they need, in the order in which they can run.

    `item` narrows the study's `foreach` stages to one item.
    """
    try:
        with Repo(str(root)) as repo:
            graph = repo.index.graph  # edges point from a stage to what it needs
            position = {stage: index for index, stage in enumerate(repo.index.stages)}
    except DvcException as error:
        raise BadInput(f"DVC cannot read the pipeline: {error}") from error
    chosen = {
        stage
        for stage in graph
        if study_of(stage.meta) == study and (item is None or stage.name.endswith(f"@{item}"))
    }
    needed = graph.subgraph(chosen.union(*(networkx.descendants(graph, s) for s in chosen)))
    order = networkx.lexicographical_topological_sort(needed.reverse(False), key=position.get)
    # Edges that a longer path implies would only clutter the run's page.
    direct = networkx.transitive_reduction(needed)
    return [_describe(stage, direct, root) for stage in order]


def _describe(stage: Any, graph: networkx.DiGraph, root: Path) -> Stage:
    def paths(entries: Any) -> tuple[Path, ...]:
        return tuple(Path(entry.fs_path).relative_to(root) for entry in entries if entry.is_in_repo)

    def name(node: Any) -> str:
        # `addressing` depends on the working directory, which is not `root`.
        return str(node.name if node.cmd else Path(node.path).relative_to(root))

    return Stage(
        name=name(stage),
        upstream=tuple(map(name, graph.successors(stage))),
        inputs=paths(stage.deps),
        cached_outputs=paths(out for out in stage.outs if out.use_cache),
        uncached_outputs=paths(out for out in stage.outs if not out.use_cache),
        has_command=bool(stage.cmd),
        in_run_cache=bool(stage.deps and stage.outs)
        and all(out.use_cache and not out.persist for out in stage.outs),
        is_final=graph.in_degree(stage) == 0,
    )
