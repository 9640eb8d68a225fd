"""`dbtlite check`: whether a project will run, and which definition of a macro wins."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import groupby

from airflow_dbtlite.cli.session import CommandSession
from airflow_dbtlite.compiler.validation.preflight import preflight
from airflow_dbtlite.errors import CompileError, did_you_mean
from airflow_dbtlite.manifest.audits import describe, plan_audits
from airflow_dbtlite.manifest.store import Manifest
from airflow_dbtlite.templating.lookup import BUILT_IN, Candidate, MacroIndex

Write = Callable[[str], None]


def execute(session: CommandSession) -> bool:
    if session.options.macro:
        explain_macro(session.manifest, session.options.macro, session.display.write)
        return True
    chosen = session.choose()
    for key, audit in plan_audits(session.graph, chosen).items():
        session.display.write(f"{key}: {describe(audit, session.graph)}")
    return check_project(session.manifest, chosen, session.display.write)


def check_project(manifest: Manifest, chosen: Collection[str], write: Write) -> bool:
    nodes = [*(manifest.nodes[key] for key in chosen), *manifest.of_type("operation")]
    findings = preflight(manifest, nodes)
    for path, in_file in groupby(findings, key=lambda finding: finding.path):
        write(path)
        for finding in in_file:
            write(
                f"  line {finding.line}: {'' if finding.certain else 'if this is reached: '}{finding.message}"
            )
    counts = Counter(node.resource_type.replace("_", " ") for node in nodes)
    checked = ", ".join(f"{kind} {count}" for kind, count in sorted(counts.items())) or "no nodes"
    write(f"Checked '{manifest.settings.name}' for {manifest.target.type}: {checked}.")
    certain = sum(finding.certain for finding in findings)
    if certain:
        write(f"{certain} problem(s) would fail a run. Fix them, or exclude their nodes.")
    else:
        proviso = f", unless it reaches the {len(findings)} place(s) above" if findings else ""
        write(f"The project will run{proviso}. Its SQL was not sent to a warehouse.")
    return not certain


def explain_macro(manifest: Manifest, written: str, write: Write) -> None:
    index = MacroIndex(manifest.header.macro_names, manifest.macro, manifest.settings, manifest.target.type)
    found = False
    for title, why, order in _lookups(manifest, index, written):
        if defined := list(dict.fromkeys(index.defined(order))):
            found = True
            write(f"{title}\n  {why}")
            for rank, candidate in enumerate(defined):
                macro = index.load(*candidate)
                place = (
                    "built in"
                    if macro.package_name == BUILT_IN
                    else f"{manifest.settings.file_of(macro)}:{macro.line}"
                )
                write(f"  {'loses' if rank else 'wins '} {macro.package_name}.{macro.name} ({place})")
    if not found:
        known = (name for names in index.names.values() for name in names)
        raise CompileError(f"There is no macro or materialization '{written}'.{did_you_mean(written, known)}")


def _lookups(
    manifest: Manifest, index: MacroIndex, written: str
) -> Iterator[tuple[str, str, Sequence[Candidate]]]:
    """Yield each way to call a macro by this name: its title, its rule, and its search order."""
    settings = manifest.settings
    package, _, name = written.rpartition(".")
    owners = [owner for owner, names in index.names.items() if name in names and package in ("", owner)]
    plain = [] if package else list(index.defined(index.plain_order(name, settings.name)))
    yield f"{name}()", "A bare name looks in the project, then among the built-ins.", plain
    namespaces: dict[str | None, None] = {}
    for owner in owners:
        if (owner, name) not in plain:
            why = f"Only the nodes of {owner} reach it by its bare name."
            yield f"{owner}.{name}()", why, [(owner, name)]
        namespaces |= {
            c.package: None for c in index.load(owner, name).calls if c.dispatched and c.name == name
        }
    for namespace in namespaces or {package or None: None}:
        order = index.dispatch_order(name, namespace, settings.name)
        source = "`dispatch` in dbt_project.yml" if namespace in settings.dispatch else "the default order"
        packages = ", ".join(dict.fromkeys(owner for owner, _ in order))
        why = f"By {source}, it looks in {packages}; {manifest.target.type}__ comes before default__."
        yield f"adapter.dispatch('{name}'{f', {namespace!r}' if namespace else ''})", why, order
        unlisted = [(owner, full) for owner in index.names for _, full in order if (owner, full) not in order]
        for owner, full in dict.fromkeys(index.defined(unlisted)):
            yield (
                f"{owner}.{full}()",
                f"Dispatch does not look in {owner}: add it to `search_order`.",
                [(owner, full)],
            )
    why = (
        "Adapter-specific beats default; then the project beats packages, which beat built-ins. "
        "A package replaces a built-in only if "
        "require_explicit_package_overrides_for_builtin_materializations is false."
    )
    yield f"materialized='{name}'", why, index.materialization_order(name)
